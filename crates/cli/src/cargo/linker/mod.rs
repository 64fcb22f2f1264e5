//! Stands in for the linker when `run` links a benchmark.
//!
//! A firmware crate passes its own linker script, as `-Tlink.x`, from `.cargo/config.toml` or from
//! its build script. Cargo has no way to take that back for one target, so it is dropped here.
//! The inputs are also given a steady [`alignment`], and [`kept`] for later analyses.

mod alignment;
mod kept;

pub(crate) use kept::{kept_inputs, kept_map};

use super::vectors;
use alignment::aligned;
use anyhow::{Context, Result};
use kept::{MAP, keep_inputs};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

/// The arguments that only this stand-in takes. `ALIGN` gives the least alignment, `EMULATED` says that
/// no real core will run the image, and `VECTORS` that it was compiled with [`vectors`].
pub(super) const ALIGN: &str = "--barebench-align=";
pub(super) const EMULATED: &str = "--barebench-emulated";
pub(super) const VECTORS: &str = "--barebench-vectors";
/// LLD's fix for an erratum, which is dropped for emulated images. It adds two branches wherever an
/// `adrp` happens to end a page.
const ERRATUM_FIX: &str = "--fix-cortex-a53-843419";

/// Whether this command was started as the linker. The compiler starts every command for LLD with
/// `-flavor`.
pub(crate) fn is_asked_for(arguments: &[OsString]) -> bool {
    arguments.get(1).is_some_and(|first| first == "-flavor")
}

pub(crate) fn link(arguments: &[OsString]) -> Result<bool> {
    let arguments = expanded(arguments)?;
    let alignment = arguments
        .iter()
        .find_map(|argument| argument.to_str()?.strip_prefix(ALIGN)?.parse().ok());
    let is_emulated = arguments.iter().any(|argument| argument == EMULATED);
    let has_vectors = arguments.iter().any(|argument| argument == VECTORS);
    let copies = tempfile::tempdir()?;
    let kept = keep_inputs(&arguments)?;
    let mut words = Vec::new();
    for (place, argument) in without_scripts(&arguments).into_iter().enumerate() {
        let text = argument.to_string_lossy();
        let path = Path::new(argument);
        match alignment.filter(|_| is_input(path)) {
            _ if has_vectors && vectors::LIBRARIES.contains(&&*text) => {}
            _ if text.starts_with("--barebench-") || (is_emulated && text == ERRATUM_FIX) => {}
            Some(alignment) => {
                let copy = copies.path().join(format!(
                    "{place}-{}",
                    path.file_name().unwrap_or_default().display()
                ));
                fs::write(&copy, aligned(fs::read(path)?, alignment)?)?;
                words.push(copy.into());
            }
            None => words.push(argument.clone()),
        }
    }
    let mut map = OsString::from("-Map=");
    map.push(kept.join(MAP));
    words.push(map);
    // The flavour must come first. The rest can be too long for a command line on Windows.
    let (flavour, rest) = words.split_at_checked(2).context("no flavour")?;
    let file = copies.path().join("arguments");
    fs::write(&file, response_file(rest))?;
    // The compiler has put its own tools on the path.
    let mut lld = Command::new("rust-lld");
    lld.args(flavour).arg("--rsp-quoting=posix");
    let mut from_file = OsString::from("@");
    from_file.push(&file);
    lld.arg(from_file);
    Ok(lld.status().context("cannot run rust-lld")?.success())
}

/// The contents of a response file for LLD: a word on each line, in quotes.
fn response_file(words: &[OsString]) -> Vec<u8> {
    let mut file = Vec::new();
    for word in words {
        file.push(b'"');
        for &byte in word.as_encoded_bytes() {
            file.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            file.push(byte);
        }
        file.extend(b"\"\n");
    }
    file
}

fn is_input(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "o" || extension == "rlib")
        && path.is_file()
}

/// Replaces each `@FILE` with the words in that file. The compiler uses one when a command line is too
/// long.
fn expanded(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut all = Vec::new();
    for argument in arguments {
        match argument.to_str().and_then(|text| text.strip_prefix('@')) {
            Some(file) => {
                all.extend(shlex::Shlex::new(&fs::read_to_string(file)?).map(OsString::from))
            }
            None => all.push(argument.clone()),
        }
    }
    Ok(all)
}

fn without_scripts(arguments: &[OsString]) -> Vec<&OsString> {
    let mut kept = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.to_string_lossy().as_ref() {
            "-T" | "--script" => _ = arguments.next(),
            // Page alignment keeps the stack's guard apart from its neighbours.
            "--nmagic" | "-n" | "-nostartfiles" => {}
            text if ["-T", "--script=", "-Wl,"]
                .iter()
                .any(|start| text.starts_with(start)) => {}
            _ => kept.push(argument),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_name_a_script_is_dropped() {
        let given =
            "-flavor gnu a.o -Tlink.x -T defmt.x --script=m.ld --script n.ld -Wl,-Tx -o out";
        let given: Vec<_> = given.split(' ').map(OsString::from).collect();
        assert_eq!(
            without_scripts(&given),
            ["-flavor", "gnu", "a.o", "-o", "out"]
        );
    }
}
