//! The command, installed as a user would install it, in folders whose names have spaces.

use crate::support::{Ran, root, target_dir, tool};
use serde_json::Value;
use std::path::Path;
use std::sync::Mutex;
use std::{env, fs};

fn scratch() -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("with spaces ").tempdir();
    folder.unwrap()
}

/// Installs the command under `folder`, and has it set up and run a new crate there.
fn install_and_use(folder: &Path, from: &[&str], init: &[&str]) {
    // Both installs build the same file in the shared target folder.
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _installing = INSTALLING.lock();
    let tools = folder.join("my tools");
    let mut install = tool("cargo", folder);
    install.args(["install", "--debug", "--root"]).arg(&tools);
    // The workspace's own settings, so that its build of the dependencies serves.
    install.args([
        "--config=profile.dev.debug='line-tables-only'",
        "--config=profile.dev.package.'*'.debug=false",
    ]);
    Ran::of(install.args(from)).exits(0);

    Ran::of(tool("cargo", folder).args(["new", "--lib", "--vcs=none", "--name=user", "my crate"]))
        .exits(0);
    let package = folder.join("my crate");
    fs::write(package.join("src/lib.rs"), "#![no_std]\n").unwrap();
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(
        [tools.join("bin")]
            .into_iter()
            .chain(env::split_paths(&path)),
    );
    let cargo = |arguments: &[&[&str]]| {
        let mut cargo = tool("cargo", &package);
        cargo
            .env("PATH", path.as_ref().unwrap())
            .env_remove("CARGO_TARGET_DIR");
        Ran::of(cargo.args(arguments.concat())).exits(0)
    };
    cargo(&[&["barebench", "init"], init]);
    let run = ["barebench", "run", "--board=armv7-virt", "--format=json"];
    let ran = cargo(&[&run, &["--save-baseline=main"]]);
    assert!(
        ran.rows().iter().all(|row| row["status"] == "measured"),
        "{ran:?}"
    );
    assert!(
        ran.rows()
            .iter()
            .any(|row| row["median"].as_u64() > Some(0)),
        "{ran:?}"
    );
    cargo(&[&run, &["--baseline=main", "--fail-above=0"]]);
    let page = cargo(&[&["barebench", "report"]]).stdout;
    assert!(Path::new(page.trim_end()).is_file());
}

#[test]
fn slow_the_command_installs_from_a_git_url() {
    let folder = scratch();
    // A repository of its own holds the files as they are now, committed or not.
    let repository = folder.path().join("my repository");
    let git = |arguments: &[&str]| {
        let mut git = tool("git", root());
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", root());
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        Ran::of(git.args(["-c", "commit.gpgsign=false"]).args(arguments)).exits(0);
    };
    git(&["init"]);
    git(&["add", "--all"]);
    git(&["commit", "--message=Snapshot"]);
    let url = format!("file://{}", repository.display()).replace(' ', "%20");
    install_and_use(
        folder.path(),
        &["--git", &url, "cargo-barebench"],
        &["--git", &url],
    );
}

#[test]
fn slow_the_command_installs_from_its_packages() {
    let metadata =
        Ran::of(tool("cargo", root()).args(["metadata", "--no-deps", "--format-version=1"]));
    let metadata: Value = serde_json::from_str(&metadata.exits(0).stdout).unwrap();
    let members = metadata["packages"].as_array().unwrap().iter();
    let published = members.filter(|package| package["publish"].is_null());
    let names: Vec<_> = published
        .map(|package| package["name"].as_str().unwrap())
        .collect();

    // The install below builds the packages. Cargo's own check would reuse its build of an earlier
    // package with the same version.
    let mut package = tool("cargo", root());
    package.args(["package", "--allow-dirty", "--no-verify"]);
    Ran::of(package.args(names.iter().map(|name| format!("--package={name}")))).exits(0);

    let folder = scratch();
    let version = env!("CARGO_PKG_VERSION");
    let mut patches = String::from("[patch.crates-io]\n");
    for name in names {
        let archive = target_dir().join(format!("package/{name}-{version}.crate"));
        Ran::of(tool("tar", folder.path()).arg("-xzf").arg(archive)).exits(0);
        patches += &format!("{name}.path = '{name}-{version}'\n");
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let copy = folder.path().join(format!("{name}-{version}/{licence}"));
            assert!(copy.is_file(), "{name} lacks {licence}");
        }
    }
    fs::create_dir(folder.path().join(".cargo")).unwrap();
    fs::write(folder.path().join(".cargo/config.toml"), patches).unwrap();
    let command = format!("--path=cargo-barebench-{version}");
    install_and_use(folder.path(), &[&command], &["--version", version]);
}
