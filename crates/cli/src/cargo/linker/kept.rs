//! Keeps the linker's inputs and its map beside an image, for the analyses of sizes and layouts.

use super::is_input;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

const LIST: &str = "list.json";

pub(super) const MAP: &str = "map";

/// The folder beside an image that has its own objects, and the list of all its inputs.
fn inputs_folder(image: &Path) -> PathBuf {
    image.with_added_extension("inputs")
}

/// Copies the objects and lists all inputs in a folder beside the image, and returns that folder. Sizes
/// are read from a crate's objects, which the compiler deletes once it has linked them.
pub(super) fn keep_inputs(arguments: &[OsString]) -> Result<PathBuf> {
    let after = |flag: &'static str| {
        arguments
            .windows(2)
            .filter(move |pair| pair[0] == flag)
            .map(|pair| Path::new(&pair[1]))
    };
    let folder = inputs_folder(
        after("-o")
            .next()
            .context("the linker was given no output")?,
    );
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let mut kept = Vec::new();
    for (place, path) in arguments
        .iter()
        .map(Path::new)
        .filter(|path| is_input(path))
        .enumerate()
    {
        if path.extension().is_some_and(|extension| extension == "o") {
            kept.push(folder.join(format!("{place}.o")));
            fs::copy(path, &kept[kept.len() - 1])?;
        } else {
            kept.push(path.to_owned());
        }
    }
    // The libraries of C that a build script has made.
    for name in arguments
        .iter()
        .filter_map(|argument| argument.to_str()?.strip_prefix("-l"))
    {
        let found = after("-L")
            .map(|folder| folder.join(format!("lib{name}.a")))
            .find(|path| path.is_file());
        kept.extend(found.filter(|_| !name.starts_with("barebench")));
    }
    fs::write(folder.join(LIST), serde_json::to_vec(&kept)?)?;
    Ok(folder)
}

/// The linker's account of where it put each section, if this command linked the image.
pub(crate) fn kept_map(image: &Path) -> Option<String> {
    fs::read_to_string(inputs_folder(image).join(MAP)).ok()
}

/// The objects and archives from which this command linked an image.
pub(crate) fn kept_inputs(image: &Path) -> Result<Vec<Vec<u8>>> {
    let paths: Vec<PathBuf> = serde_json::from_slice(&fs::read(inputs_folder(image).join(LIST))?)?;
    // The board's allocator is no part of a user's program.
    let paths = paths
        .iter()
        .filter(|path| !path.to_string_lossy().contains("libbarebench_runtime-"));
    // With link-time optimisation the compiler passes copies of archives, whose code is in the object.
    Ok(paths.filter_map(|path| fs::read(path).ok()).collect())
}
