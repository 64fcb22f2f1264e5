//! Cargo, the compiler and its targets: whether they are there, and how to get them.

use crate::{os, tool};
use anyhow::{Context, Result, bail, ensure};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// The cargo that started this command, if one did.
pub(crate) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The cargo of one of rustup's toolchains, with its compiler.
pub(super) fn cargo_of(toolchain: &str) -> Result<Command> {
    let find = |program| {
        tool::first_line(
            Command::new("rustup")
                .arg("which")
                .arg(format!("--toolchain={toolchain}"))
                .arg(program)
                .env("RUSTUP_AUTO_INSTALL", "0"),
        )
    };
    let remedy = || {
        format!(
            "cannot use the toolchain {toolchain}. Install it with: rustup toolchain install {toolchain}"
        )
    };
    let mut cargo = Command::new(find("cargo").with_context(remedy)?);
    cargo
        .env("RUSTC", find("rustc")?)
        .env("RUSTUP_TOOLCHAIN", toolchain);
    Ok(cargo)
}

fn compiler() -> Command {
    Command::new(env::var_os("RUSTC").unwrap_or_else(|| OsString::from("rustc")))
}

/// The first line of the compiler's answer.
pub(crate) fn rustc(arguments: &[&str]) -> Result<String> {
    tool::first_line(compiler().args(arguments))
}

pub(super) fn all_of_rustc(arguments: &[&str]) -> Result<String> {
    tool::answer(compiler().args(arguments))
}

pub(super) fn this_command() -> Result<PathBuf> {
    env::current_exe().context("cannot find this program's own path")
}

/// Whether the target has no operating system.
pub(super) fn is_bare(target: &str) -> bool {
    target.split('-').any(|part| part == "none")
}

/// Whether the target, with no flags, multiplies floats in software. False if that cannot be told.
pub(crate) fn floats_in_software(target: &str) -> bool {
    let asked = tempfile::tempdir().and_then(|scratch| {
        barebench_board::floats_in_software(compiler().args(["--target", target]), scratch.path())
    });
    asked.unwrap_or(false)
}

pub(crate) fn host_target() -> Result<String> {
    rustc(&["--print", "host-tuple"])
}

/// Fails with the command that installs the target, unless the compiler has its `core`.
pub(crate) fn require_target(target: &str) -> Result<()> {
    let folder = rustc(&["--print", "target-libdir", "--target", target])?;
    let mut files = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    if files.any(|file| file.file_name().to_string_lossy().starts_with("libcore-")) {
        return Ok(());
    }
    ensure!(
        !target.starts_with("s390x-unknown-none"),
        "the Rust target {target} is not installed, and rustup has no `core` for it. Build one, \
         once for each toolchain, with these commands{}:\n{}",
        os::IN_A_SHELL,
        core_recipe(target, &folder)
    );
    bail!("the Rust target {target} is not installed. Install it with: rustup target add {target}")
}

/// Shell commands that build `core` and `alloc` from the compiler's source, and put them in `folder`.
fn core_recipe(target: &str, folder: &str) -> String {
    let folder = shlex::try_quote(folder).unwrap_or_default();
    let commands = [
        "rustup component add rust-src",
        "cd \"$(mktemp -d)\" && cargo init --lib --name sysroot && echo '#![no_std]' >src/lib.rs",
        "RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zforce-unstable-if-unmarked -Cembed-bitcode=yes' \\",
        &format!("  cargo build --release --target-dir target --target {target} \\"),
        "  -Zbuild-std=core,alloc -Zbuild-std-features=compiler-builtins-mem",
        &format!("mkdir -p {folder}"),
        &format!("cp target/{target}/release/deps/lib[ac]* {folder}"),
    ];
    commands.map(|line| format!("    {line}")).join("\n")
}
