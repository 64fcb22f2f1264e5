//! Where a crate takes barebench from.

use anyhow::{Context, Result, ensure};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use toml_edit::InlineTable;

#[derive(clap::Args)]
pub(crate) struct Source {
    /// A checkout of barebench to depend on
    #[arg(long, value_name = "DIR", group = "origin")]
    path: Option<PathBuf>,
    /// A git repository of barebench to depend on
    #[arg(long, value_name = "URL", group = "origin")]
    git: Option<String>,
    /// The commit or tag to take from it
    #[arg(long, value_name = "REV", requires = "git")]
    rev: Option<String>,
    /// The version of barebench to take from the default registry
    #[arg(long, value_name = "REQUIREMENT", group = "origin")]
    version: Option<String>,
}

impl Source {
    /// How a manifest in `from` names the crate in this folder of barebench.
    pub(super) fn of(&self, folder: &str, from: &Path) -> Result<InlineTable> {
        let mut source = InlineTable::new();
        if let Some(given) = &self.path {
            ensure!(
                given.join("boards/Cargo.toml").is_file(),
                "{} is not a checkout of barebench: it has no boards/Cargo.toml",
                given.display()
            );
            let real = dunce::canonicalize(given.join(folder))?;
            let relative = pathdiff::diff_paths(&real, dunce::canonicalize(from)?);
            let path = relative.filter(|_| given.is_relative()).unwrap_or(real);
            let path = path.to_str().context("the path is not UTF-8")?;
            // The manifest is read on other systems too, and all of them take this separator.
            source.insert("path", path.replace(MAIN_SEPARATOR, "/").into());
        }
        for (key, text) in [
            ("git", &self.git),
            ("rev", &self.rev),
            ("version", &self.version),
        ] {
            source.extend(text.as_deref().map(|text| (key, text.trim())));
        }
        ensure!(
            !source.is_empty(),
            "say where barebench is, with --path DIR or --git URL"
        );
        Ok(source)
    }
}
