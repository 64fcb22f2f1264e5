//! The frame around a message: the format's version first, a CRC-32 last.

use crc::{CRC_32_ISCSI, Crc, NoTable};
use serde::Deserialize;

/// The version of the wire format.
pub const FORMAT: u8 = 1;

/// A buffer of this size holds any record that keeps to the stated limits.
pub const MAX_RECORD_BYTES: usize = 512;

/// A buffer of this size holds any record but a failure.
pub const MAX_PLAIN_RECORD_BYTES: usize = 184;

// A table would cost the image 1 KiB to speed up code that runs outside the window.
const CHECKSUM: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISCSI);

/// Why a message could not be written or read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The message does not fit its buffer.
    #[error("the message does not fit in {0} bytes")]
    TooLong(usize),
    /// The bytes are not those that were sent.
    #[error("the message is damaged: its checksum or layout is wrong")]
    Damaged,
    /// The message is whole, but from another release.
    #[error(
        "the message has format {0}, and this release reads format {FORMAT}: \
         use the same release of barebench and cargo-barebench"
    )]
    Format(u8),
}

#[cfg(feature = "runner")]
pub(crate) fn seal<'b>(
    message: &impl serde::Serialize,
    buffer: &'b mut [u8],
) -> Result<&'b [u8], Error> {
    let too_long = Error::TooLong(buffer.len());
    let length = postcard::to_slice(&(FORMAT, message), buffer)
        .map_err(|_| too_long)?
        .len();
    add_checksum(buffer, length)
}

/// Appends a checksum to the first `length` bytes, and gives them with it.
pub(crate) fn add_checksum(buffer: &mut [u8], length: usize) -> Result<&[u8], Error> {
    let too_long = Error::TooLong(buffer.len());
    let (content, rest) = buffer.split_at_mut_checked(length).ok_or(too_long)?;
    *rest.first_chunk_mut().ok_or(too_long)? = CHECKSUM.checksum(content).to_le_bytes();
    Ok(&buffer[..length + 4])
}

pub(crate) fn open<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    let (content, checksum) = bytes.split_last_chunk().ok_or(Error::Damaged)?;
    if CHECKSUM.checksum(content) != u32::from_le_bytes(*checksum) {
        return Err(Error::Damaged);
    }
    match content.split_first() {
        Some((&FORMAT, message)) => postcard::from_bytes(message).map_err(|_| Error::Damaged),
        Some((&other, _)) => Err(Error::Format(other)),
        None => Err(Error::Damaged),
    }
}
