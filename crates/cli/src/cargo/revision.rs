//! A copy of a package as it was at a git revision. Neither the repository nor its files change.

use super::project::{PackageArgs, Project};
use crate::tool;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;
use toml_edit::visit_mut::{VisitMut, visit_table_like_kv_mut};
use toml_edit::{DocumentMut, Item, KeyMut};

/// The mode under which git lists a submodule.
const SUBMODULE: &str = "160000 commit ";

/// The files in which a `path` can name a package.
const MANIFESTS: [&str; 3] = ["Cargo.toml", ".cargo/config.toml", ".cargo/config"];

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder);
    git
}

/// The commit that `revision` names, in the repository that holds `folder`.
pub(super) fn commit(folder: &Path, revision: &str) -> Result<String> {
    let mut ask = git(folder);
    ask.args([
        "rev-parse",
        "--verify",
        "--end-of-options",
        &format!("{revision}^{{commit}}"),
    ]);
    tool::first_line(&mut ask).with_context(|| {
        format!("cannot find the revision {revision:?}. A shallow clone may need `git fetch origin {revision}` first")
    })
}

pub(crate) struct Checkout {
    pub(crate) project: Project,
    _folder: TempDir,
    _lock: File,
}

impl Checkout {
    pub(crate) fn new(own: &Project, commit: &str) -> Result<Self> {
        // Cargo takes a copy for the package itself, and tells them apart by their files' times. So
        // revisions have a target folder of their own, and each is written after the last was built.
        let target_dir = own.target_dir.join("barebench").join("revisions");
        fs::create_dir_all(&target_dir)?;
        let lock = File::create(target_dir.join("lock"))?;
        lock.lock()?;

        let root = PathBuf::from(tool::first_line(
            git(own.dir()).args(["rev-parse", "--show-toplevel"]),
        )?);
        let root = dunce::canonicalize(root)?;
        let folder = tempfile::Builder::new().prefix("barebench-").tempdir()?;
        let copy = folder.path().join("copy");
        extract(&root, commit, &copy, &folder.path().join("index"))?;
        anchor_paths(&copy, &root)?;
        let in_copy =
            |path: &Path| anyhow::Ok(copy.join(dunce::canonicalize(path)?.strip_prefix(&root)?));
        // A library's lock file is often not committed, and both builds should have the same crates.
        let lock_file = in_copy(&own.workspace_root).map(|folder| folder.join("Cargo.lock"));
        if let Some(missing) = lock_file.ok().filter(|path| !path.exists()) {
            let _ = fs::copy(own.workspace_root.join("Cargo.lock"), missing);
        }

        let project = PackageArgs::at(&in_copy(own.dir())?.join("Cargo.toml"))
            .named(&own.package.name)
            .only_with_benchmarks()?;
        Ok(Self {
            project: Project {
                target_dir,
                ..project
            },
            _folder: folder,
            _lock: lock,
        })
    }
}

/// Writes a commit's files, with those of its submodules, through an index of our own.
fn extract(repository: &Path, commit: &str, to: &Path, index: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    let run = |words: &[&str]| {
        tool::answer(
            git(repository)
                .env("GIT_INDEX_FILE", index)
                .arg("--work-tree")
                .arg(to)
                .args(words),
        )
    };
    run(&["-c", "core.sparseCheckout=false", "read-tree", commit])?;
    run(&["checkout-index", "--all"])?;
    for line in run(&["ls-tree", "-r", "-z", commit])?.split('\0') {
        let submodule = line
            .strip_prefix(SUBMODULE)
            .and_then(|rest| rest.split_once('\t'));
        if let Some((commit, path)) =
            submodule.filter(|entry| repository.join(entry.1).join(".git").exists())
        {
            extract(&repository.join(path), commit, &to.join(path), index)?;
        }
    }
    Ok(())
}

fn leads_down(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Rewrites the `path` keys in the copy's manifests. A path out of the repository leads to the same
/// place as before, and a path into it, such as an absolute one, leads into the copy.
fn anchor_paths(copy: &Path, root: &Path) -> Result<()> {
    struct Anchor<'a> {
        folder: PathBuf,
        root: &'a Path,
        copy: &'a Path,
    }

    impl VisitMut for Anchor<'_> {
        fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut Item) {
            let Some(path) = item.as_str().filter(|_| key.get() == "path") else {
                return visit_table_like_kv_mut(self, key, item);
            };
            // What the revision had may be gone today.
            let today = dunce::canonicalize(self.folder.join(path))
                .unwrap_or_else(|_| self.folder.join(path));
            let anchored = match today.strip_prefix(self.root) {
                Ok(_) if leads_down(path.as_ref()) => return,
                Ok(inside) => self.copy.join(inside),
                Err(_) => today,
            };
            *item = toml_edit::value(&*anchored.to_string_lossy());
        }
    }

    let files = walkdir::WalkDir::new(copy).into_iter().flatten();
    let has_paths = |path: &Path| MANIFESTS.iter().any(|name| path.ends_with(name));
    for file in files.filter(|file| has_paths(file.path()) && file.file_type().is_file()) {
        // A manifest that does not parse is skipped. Cargo will report it if the build needs it.
        let Some(mut manifest) = fs::read_to_string(file.path())
            .ok()
            .and_then(|text| text.parse::<DocumentMut>().ok())
        else {
            continue;
        };
        let mut folder = root
            .join(file.path().strip_prefix(copy)?)
            .with_file_name("");
        if folder.ends_with(".cargo") {
            folder.pop();
        }
        Anchor { folder, root, copy }.visit_document_mut(&mut manifest);
        fs::write(file.path(), manifest.to_string())?;
    }
    Ok(())
}
