//! Where a core's RTL comes from: its package, or a folder of the user's.

use super::cache;
use super::designs::{Release, RtlCore};
use crate::install::Package::Common;
use crate::tool;
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use walkdir::WalkDir;

pub(super) fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect::<String>()
}

/// The version of a core's RTL. For a user's folder it is a digest, which changes with any of the
/// files.
pub(super) fn version(core: &RtlCore, own: Option<&Path>) -> Result<String> {
    let Some(own) = own else {
        return Ok(core.package.version.to_owned());
    };
    for part in core.packages_first.iter().chain(core.folders) {
        ensure!(
            own.join(part).exists(),
            "`rtl.folder`: {} has no {part}: name the top of a checkout of {}",
            own.display(),
            core.title
        );
    }
    let mut digests = String::new();
    for folder in core.folders {
        for entry in WalkDir::new(own.join(folder)).sort_by_file_name() {
            let file = entry?.into_path();
            if let Some("sv" | "svh" | "v" | "vh") =
                file.extension().and_then(|extension| extension.to_str())
            {
                let text = fs::read(&file);
                digests +=
                    &digest(&text.with_context(|| format!("cannot read {}", file.display()))?);
            }
        }
    }
    Ok(format!("local-{:.12}", digest(digests.as_bytes())))
}

/// The top of the package's checkout, which is downloaded the first time.
pub(super) fn packaged(core: &RtlCore) -> Result<PathBuf> {
    let Release {
        name,
        version,
        licence,
        url,
        sha256,
    } = core.package;
    let release = format!("{name}-{version}");
    let downloaded = cache::entry(&release, |scratch| {
        eprintln!(
            "downloading the RTL of {} ({licence}) from {url}",
            core.title
        );
        let archive = scratch.join("package.tar.gz");
        let mut curl = Command::new("curl");
        curl.args(["--fail", "--silent", "--show-error", "--location"]);
        curl.args(["--retry", "3", "--speed-time", "60", "--output"]);
        tool::installed(curl.arg(&archive).arg(url), Common("curl"))?;
        let found = digest(&fs::read(&archive)?);
        ensure!(found == sha256, "its SHA-256 is {found}, and not {sha256}");
        let mut tar = Command::new("tar");
        tool::installed(
            tar.current_dir(scratch).args(["-xzf", "package.tar.gz"]),
            Common("tar"),
        )?;
        Ok(scratch.join(&release).join(name).join("system_verilog"))
    });
    downloaded.with_context(|| {
        format!(
            "cannot get the RTL of {}. With no network, name a copy as `rtl.folder` in a board's file",
            core.title
        )
    })
}
