//! An ELF file as the bytes that a boot loader or a flash programmer takes.

use super::parts;
use anyhow::{Context, Result, ensure};

/// The largest raw image. No board has more memory.
const LARGEST_RAW_IMAGE: u64 = 1 << 30;

/// The bytes that an ELF file loads, from its lowest address on.
pub(crate) fn flatten(elf: &[u8]) -> Result<Vec<u8>> {
    joined(parts::of_elf(elf)?)
}

/// Lays parts out as one run of bytes from the lowest address on, with zeros between them.
pub(super) fn joined(parts: parts::Parts) -> Result<Vec<u8>> {
    let lowest = parts.iter().map(|(address, _)| *address).min();
    let lowest = lowest.context("the image loads nothing")?;
    let mut raw = Vec::new();
    for (address, bytes) in parts {
        let start = address - lowest;
        ensure!(
            start < LARGEST_RAW_IMAGE,
            "the image's parts lie more than 1 GiB apart"
        );
        let range = start as usize..start as usize + bytes.len();
        raw.resize(raw.len().max(range.end), 0);
        raw[range].copy_from_slice(&bytes);
    }
    Ok(raw)
}
