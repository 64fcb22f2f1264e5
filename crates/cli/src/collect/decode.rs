//! From a console's bytes to records and the user's own log lines.

use anyhow::{Context, Result, ensure};
use barebench_wire::FRAME_PREFIX;
use defmt_decoder::{DecodeError, StreamDecoder, Table};

/// What a frame held.
pub(super) enum Message {
    /// A record, yet to be checked.
    Sealed(Vec<u8>),
    /// A log line of the user's.
    Log(String),
    /// Bytes that are no frame of this image.
    Malformed,
}

/// The image's defmt strings, for a program loaded `bias` bytes from where it was linked. Firmware that
/// has none can still send lines of text.
pub(super) fn table(elf: &[u8], bias: u64) -> Result<Option<Table>> {
    let Some(table) = Table::parse(elf)? else {
        return Ok(None);
    };
    ensure!(
        table.encoding().can_recover(),
        "the image's frames have no ends to find them by: turn off defmt's feature `encoding-raw`"
    );
    // A message's index is the low 16 bits of an address, so it moves with the program. `Table` keeps
    // its entries private, and its serde form is the only way to renumber them.
    let mut table = serde_json::to_value(table)?;
    let entries = table["entries"]
        .as_object_mut()
        .context("defmt's table has changed")?;
    for (index, entry) in std::mem::take(entries) {
        let index = index.parse::<u64>()?.wrapping_add(bias) as u16;
        entries.insert(index.to_string(), entry);
    }
    Ok(Some(serde_json::from_value(table)?))
}

/// The record in a message's text, where it is a list of numbers. defmt's decoder gives a frame's
/// arguments only as text, and so do tools such as probe-rs.
pub(super) fn sealed_in(text: &str) -> Option<Vec<u8>> {
    let (_, rest) = text.split_once(FRAME_PREFIX)?;
    let (list, _) = rest.strip_prefix('[')?.split_once(']')?;
    list.split(',')
        .map(|byte| byte.trim().parse().ok())
        .collect()
}

pub(super) struct Decoder<'t>(Option<Box<dyn StreamDecoder + Send + Sync + 't>>);

impl<'t> Decoder<'t> {
    pub(super) fn new(table: Option<&'t Table>) -> Self {
        Self(table.map(Table::new_stream_decoder))
    }

    /// The messages in bytes that end with a frame's zero.
    pub(super) fn decode(&mut self, bytes: &[u8]) -> Vec<Message> {
        let Some(decoder) = &mut self.0 else {
            return Vec::new();
        };
        decoder.received(bytes);
        let next = || match decoder.decode() {
            Ok(frame) => Some(match sealed_in(&frame.display_message().to_string()) {
                Some(sealed) => Message::Sealed(sealed),
                None => Message::Log(frame.display(false).to_string()),
            }),
            Err(DecodeError::Malformed) => Some(Message::Malformed),
            Err(DecodeError::UnexpectedEof) => None,
        };
        std::iter::from_fn(next).collect()
    }
}
