//! Asks another program one question.

use crate::install::Package;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

/// What a command prints. If it cannot start, the error holds an `io::Error`.
pub(crate) fn answer(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {name}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{name} failed: {}",
        complaint.trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Like [`answer`], but if the program is missing, the error says how to install `package`.
pub(crate) fn installed(command: &mut Command, package: Package) -> Result<String> {
    match answer(command) {
        Err(error) if error.is::<std::io::Error>() => bail!(
            "{} is not installed. {}",
            command.get_program().display(),
            package.remedy()
        ),
        answer => answer,
    }
}

/// The version of a program from `package`. Each program is asked once, as that takes as long as a
/// short boot.
pub(crate) fn version(program: &str, package: Package) -> Result<String> {
    static KNOWN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains_key(program) {
        let banner = installed(Command::new(program).arg("--version"), package)?;
        let mut words = banner.lines().next().unwrap_or_default().split(' ');
        let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let version = version.unwrap_or("of an unknown version");
        known.insert(program.to_owned(), version.to_owned());
    }
    Ok(known[program].clone())
}

/// The first line of what a command prints.
pub(crate) fn first_line(command: &mut Command) -> Result<String> {
    Ok(answer(command)?
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}

/// Whether the first numbers in a program's name and version, such as `QEMU 7.2.22`, are `least` or
/// later.
pub(crate) fn is_at_least(version: &str, least: &[u32]) -> bool {
    let numbers = version
        .split([' ', '.', '-'])
        .filter_map(|word| word.parse::<u32>().ok());
    numbers.ge(least.iter().copied())
}
