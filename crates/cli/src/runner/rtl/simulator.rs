//! Has Verilator build a core and the system around it into a program, once.

use super::designs::RtlCore;
use super::{cache, sources};
use crate::install::Package;
use crate::progress::Progress;
use crate::{os, tool};
use anyhow::{Context, Result, bail};
use barebench_board::Rtl;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// What Verilator's messages call the top of the RTL.
const CHECKOUT: &str = "checkout";
const MOST_ERRORS: usize = 8;

/// Verilator's options. BLKANDNBLK is turned off because CV32E40P gets that error for tying off the
/// unused elements of some arrays.
const OPTIONS: &str = "--cc --exe --build -j 0 --prefix Vsystem --top-module barebench_system \
    --Mdir . --no-MMD -DSYNTHESIS -Wno-fatal -Wno-lint -Wno-style -Wno-BLKANDNBLK --no-timing \
    -O3 --x-assign fast --x-initial 0 -MAKEFLAGS OPT_FAST=-O2 +libext+.sv+.v";

/// The program for this core with these parameters. `version` names its RTL.
pub(super) fn program(core: &RtlCore, keys: &Rtl, version: &str) -> Result<PathBuf> {
    let parameters = keys.parameters.iter();
    let parameters: Vec<_> = parameters
        .map(|(name, value)| format!(".{name}({value})"))
        .collect();
    let files = [
        ("barebench_core.sv", core.adapter),
        ("barebench_parameters.svh", &parameters.join(",\n")),
        ("barebench_ports.svh", include_str!("system/ports.svh")),
        ("barebench_system.sv", include_str!("system/system.sv")),
        ("system.cpp", include_str!("system/system.cpp")),
    ];
    let recipe = format!("{version} {OPTIONS} {files:?}");
    let name = format!("{}-{:.16}", core.title, sources::digest(recipe.as_bytes()));
    cache::entry(&name.to_lowercase(), |scratch| {
        for program in ["verilator", "make", "g++"] {
            tool::version(program, Package::Verilator)?;
        }
        let rtl = keys
            .folder
            .clone()
            .map_or_else(|| sources::packaged(core), Ok)?;
        // Verilator stumbles over a path with a space in it, as the cache's and the RTL's may have.
        let folder = tempfile::Builder::new().prefix("barebench").tempdir()?;
        os::link_folder(&rtl, &folder.path().join(CHECKOUT))?;
        for (name, text) in files {
            fs::write(folder.path().join(name), text)?;
        }
        eprintln!(
            "building a simulator of {} {version}, which is kept for later runs",
            core.title
        );
        build(core, folder.path())?;
        let program = scratch.join("simulator");
        fs::copy(folder.path().join("Vsystem"), &program)?;
        Ok(program)
    })
}

fn build(core: &RtlCore, folder: &Path) -> Result<()> {
    let inside = |part| format!("{CHECKOUT}/{part}");
    let mut verilator = Command::new("verilator");
    verilator
        .current_dir(folder)
        .args(OPTIONS.split_whitespace());
    for part in core.folders {
        verilator.args(["-y", &inside(part)]);
    }
    verilator.args(core.packages_first.iter().map(inside));
    verilator.args(["barebench_core.sv", "barebench_system.sv", "system.cpp"]);
    // A make above this command must not steer the one below it.
    verilator.env_remove("MAKEFLAGS").stdin(Stdio::null());

    let (output, writer) = io::pipe()?;
    let child = verilator.stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child = child.context("cannot run verilator")?;
    drop(verilator);
    let progress = Progress::new();
    let began = Instant::now();
    progress.show("translating the RTL");
    let mut lines = Vec::new();
    for line in BufReader::new(output).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if let Some(file) = line
            .rsplit([' ', '/'])
            .next()
            .filter(|word| word.ends_with(".cpp"))
        {
            progress.show(&format!("compiling {file}"));
        }
        lines.push(line);
    }
    if !child.wait()?.success() {
        let is_error = |line: &String| line.to_lowercase().contains("error");
        let errors: Vec<_> = lines
            .into_iter()
            .filter(is_error)
            .take(MOST_ERRORS)
            .collect();
        bail!(
            "Verilator cannot build {}: check the board's `rtl` keys\n{}",
            core.title,
            errors.join("\n")
        );
    }
    progress.log(&format!("built it in {} s", began.elapsed().as_secs()));
    Ok(())
}
