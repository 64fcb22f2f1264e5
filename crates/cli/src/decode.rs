//! From a console's bytes to records and the user's own log lines.

use anyhow::{Context, Result};
use barebench_wire::{FRAME_PREFIX, Record};
use defmt_decoder::{DecodeError, StreamDecoder, Table};

/// What a frame held.
pub(crate) enum Item<'a> {
    /// A record, and its number in its boot.
    Record(u32, Record<'a>),
    /// One of the user's messages.
    Log(String),
    /// Bytes that are no frame of this image, or a record that fails its checks.
    Damaged(barebench_wire::Error),
}

/// The image's defmt strings, for a program loaded `bias` bytes from where it was linked.
pub(crate) fn table(elf: &[u8], bias: u64) -> Result<Table> {
    let table = Table::parse(elf)?.context("the image has no defmt strings")?;
    // A message's index is the low 16 bits of an address, so it moves with the program.
    let mut table = serde_json::to_value(table)?;
    let entries = table["entries"]
        .as_object_mut()
        .context("defmt's table has changed")?;
    for (index, entry) in std::mem::take(entries) {
        let index = index.parse::<u64>()?.wrapping_add(bias) as u16;
        entries.insert(index.to_string(), entry);
    }
    Ok(serde_json::from_value(table)?)
}

/// The record in a decoded message. A decoder gives text only, and prints bytes as a list of numbers.
pub(crate) fn sealed_in(text: &str) -> Option<Vec<u8>> {
    let (_, rest) = text.split_once(FRAME_PREFIX)?;
    serde_json::from_str(rest.split_inclusive(']').next()?).ok()
}

pub(crate) struct Decoder<'t>(Box<dyn StreamDecoder + Send + Sync + 't>);

impl<'t> Decoder<'t> {
    pub(crate) fn new(table: &'t Table) -> Self {
        Self(table.new_stream_decoder())
    }

    /// Takes more bytes, and hands over each item that they complete.
    pub(crate) fn feed(
        &mut self,
        bytes: &[u8],
        mut take: impl FnMut(Item<'_>) -> Result<()>,
    ) -> Result<()> {
        self.0.received(bytes);
        loop {
            let frame = match self.0.decode() {
                Ok(frame) => frame,
                Err(DecodeError::UnexpectedEof) => return Ok(()),
                Err(DecodeError::Malformed) => {
                    take(Item::Damaged(barebench_wire::Error::Damaged))?;
                    continue;
                }
            };
            let sealed = sealed_in(&frame.display_message().to_string());
            take(match &sealed {
                Some(sealed) => match Record::read(sealed) {
                    Ok((number, record)) => Item::Record(number, record),
                    Err(error) => Item::Damaged(error),
                },
                None => Item::Log(frame.display(false).to_string()),
            })?;
        }
    }
}
