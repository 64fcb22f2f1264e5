//! CMEmu's recordings: images of whole programs, and the cycles that a real chip counted for each.

use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

/// One build of one program, on a chip that was set up in one way.
pub(crate) struct Recording {
    pub(crate) program: String,
    pub(crate) image: Vec<u8>,
    pub(crate) entry: u32,
    pub(crate) exit: u32,
    pub(crate) setup: Setup,
    pub(crate) cycles: u64,
}

pub(crate) struct Setup {
    pub(crate) opt_level: String,
    pub(crate) line_buffer: bool,
    pub(crate) write_buffer: bool,
    pub(crate) cache: bool,
}

impl Setup {
    /// Reads a set-up from a dictionary as Python prints it.
    fn of(text: &str) -> Self {
        let opt_level = text.split('\'').find(|word| word.starts_with("-O"));
        Self {
            opt_level: opt_level.unwrap_or_default().to_owned(),
            line_buffer: text.contains("'lbEn': True"),
            write_buffer: !text.contains("'wbEn': False"),
            cache: text.contains("'cache_enabled': True"),
        }
    }
}

#[derive(Deserialize)]
struct Dump {
    emulator_main_addr: u32,
    emulator_exit_addr: u32,
    configuration_name: String,
    mem_dump: Vec<Variable>,
}

#[derive(Deserialize)]
struct Variable {
    symbol_name: String,
    content: Vec<u8>,
}

/// The archives in a folder and in those below it.
pub(crate) fn archives(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(archives(&path)?);
        } else if path
            .extension()
            .is_some_and(|extension| extension == "tzst")
        {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

/// The recordings in one archive that have a single count of cycles.
pub(crate) fn read(archive: &Path, program: &str) -> Result<Vec<Recording>> {
    let unpacked = ruzstd::decoding::StreamingDecoder::new(std::fs::File::open(archive)?)?;
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(unpacked).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        files.insert(entry.path()?.into_owned(), bytes);
    }
    let mut recordings = Vec::new();
    for (path, bytes) in &files {
        if path.extension().is_none_or(|extension| extension != "dump") {
            continue;
        }
        let dump: Dump = rmp_serde::from_slice(bytes)?;
        let count = dump
            .mem_dump
            .iter()
            .find(|variable| variable.symbol_name == "cyccnt");
        let Some(count) = count.and_then(|variable| variable.content.as_slice().try_into().ok())
        else {
            continue;
        };
        let image = files.get(&path.with_extension("flash"));
        recordings.push(Recording {
            program: program.to_owned(),
            image: image.context("a recording has no image")?.clone(),
            entry: dump.emulator_main_addr,
            exit: dump.emulator_exit_addr,
            setup: Setup::of(&dump.configuration_name),
            cycles: u32::from_le_bytes(count).into(),
        });
    }
    Ok(recordings)
}
