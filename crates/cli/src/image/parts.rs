//! The bytes that an image puts into memory, whether it is an ELF file, Intel HEX, UF2 or raw.

use anyhow::{Context, Result, bail, ensure};
use ihex::Record;
use object::elf::{FileHeader32, FileHeader64, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind};

/// The address and the contents of each part.
pub(crate) type Parts = Vec<(u64, Vec<u8>)>;

const DAMAGED: &str = "the image is cut short or damaged";
const UF2_MAGIC: &[u8] = b"UF2\n\x57\x51\x5d\x9e";
const UF2_BLOCK_BYTES: usize = 512;

/// The parts of an image whose format gives addresses. `None` for a raw image.
pub(crate) fn of(image: &[u8]) -> Result<Option<Parts>> {
    let hex = str::from_utf8(image)
        .ok()
        .map(|text| text.trim_start_matches('\u{feff}').trim())
        .filter(|text| text.starts_with(':'));
    let pieces = match hex {
        _ if image.starts_with(&object::elf::ELFMAG) => return of_elf(image).map(Some),
        _ if image.starts_with(UF2_MAGIC) => of_uf2(image)?,
        Some(text) => of_hex(text)?,
        None => return Ok(None),
    };
    ensure!(!pieces.is_empty(), "the image loads nothing");
    Ok(Some(joined(pieces)))
}

/// Each part with its physical address, which for data that start-up code copies is in the flash.
pub(crate) fn of_elf(elf: &[u8]) -> Result<Parts> {
    let parts = match FileKind::parse(elf).context(DAMAGED)? {
        FileKind::Elf32 => loaded::<FileHeader32<Endianness>>(elf)?,
        FileKind::Elf64 => loaded::<FileHeader64<Endianness>>(elf)?,
        _ => bail!("the image is not an ELF file"),
    };
    // The whole file is checked last, because the error for a damaged part can name its address.
    object::File::parse(elf).context(DAMAGED)?;
    Ok(parts)
}

fn loaded<H: FileHeader>(elf: &[u8]) -> Result<Parts> {
    let file = H::parse(elf).context(DAMAGED)?;
    let endian = file.endian()?;
    let mut parts = Vec::new();
    for header in file.program_headers(endian, elf).context(DAMAGED)? {
        let address: u64 = header.p_paddr(endian).into();
        let bytes = header.data(endian, elf).ok();
        let bytes = bytes
            .with_context(|| format!("the image is cut short in its part for {address:#x}"))?;
        if header.p_type(endian) == PT_LOAD && !bytes.is_empty() {
            parts.push((address, bytes.to_vec()));
        }
    }
    Ok(parts)
}

fn of_hex(text: &str) -> Result<Parts> {
    let mut pieces = Parts::new();
    let mut base = 0;
    for (number, line) in (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty())
    {
        match Record::from_record_string(line)
            .with_context(|| format!("line {number} is no record of Intel HEX"))?
        {
            Record::Data { offset, value } => pieces.push((base + u64::from(offset), value)),
            Record::ExtendedSegmentAddress(segment) => base = u64::from(segment) << 4,
            Record::ExtendedLinearAddress(upper) => base = u64::from(upper) << 16,
            Record::EndOfFile => return Ok(pieces),
            Record::StartSegmentAddress { .. } | Record::StartLinearAddress(_) => {}
        }
    }
    let end = pieces
        .last()
        .map_or(base, |(address, bytes)| address + bytes.len() as u64);
    bail!("the image is cut short at {end:#x}: it has no last record")
}

fn of_uf2(image: &[u8]) -> Result<Parts> {
    const IS_NOT_FOR_FLASH: u32 = 1;
    const HEAD_BYTES: usize = 32;
    let mut pieces = Parts::new();
    let mut blocks_left = 0;
    for block in image.as_chunks::<UF2_BLOCK_BYTES>().0 {
        let word = |index: usize| u32::from_le_bytes(block.as_chunks().0[index]);
        let [flags, address, length, number, count] = [2, 3, 4, 5, 6].map(word);
        let bytes = block[HEAD_BYTES..]
            .get(..length as usize)
            .filter(|_| block.starts_with(UF2_MAGIC));
        let bytes = bytes.with_context(|| {
            format!("block {} of the image is no block of UF2", pieces.len() + 1)
        })?;
        if flags & IS_NOT_FOR_FLASH == 0 {
            pieces.push((address.into(), bytes.to_vec()));
        }
        blocks_left = count.saturating_sub(number.saturating_add(1));
    }
    let end = pieces
        .last()
        .map_or(0, |(address, bytes)| address + bytes.len() as u64);
    ensure!(
        blocks_left == 0 && image.len().is_multiple_of(UF2_BLOCK_BYTES),
        "the image is cut short at {end:#x}: it lacks its last block"
    );
    Ok(pieces)
}

/// Makes one part of pieces that follow each other.
fn joined(pieces: Parts) -> Parts {
    let mut parts = Parts::new();
    for (address, bytes) in pieces {
        match parts.last_mut() {
            Some((start, earlier)) if *start + earlier.len() as u64 == address => {
                earlier.extend(bytes)
            }
            _ => parts.push((address, bytes)),
        }
    }
    parts
}
