//! Splits a console's bytes into lines and defmt frames, and finds the records in them.

use super::Listener;
use crate::collect::audience::Audience;
use crate::collect::decode::{self, Message};
use anyhow::{Result, bail};
use barebench_wire::{self as wire, BANNER_PREFIX, LAST_WORDS_PREFIX, Record};
use std::mem::take;

/// The most bytes kept of a frame or a line. Of a longer one, only the end is kept.
const LONGEST_FRAME: usize = 64 << 10;

/// The longest frame that holds a record, with defmt's header, a timestamp and the framing.
const LONGEST_RECORD_FRAME: usize = wire::MAX_RECORD_BYTES + 128;

impl Listener<'_> {
    /// Takes the console's next bytes, and handles each line and frame that they complete.
    pub(super) fn split(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.split_inclusive(|byte| matches!(byte, 0 | b'\n')) {
            if self.has_heard_enough() {
                break;
            }
            for held in [&mut self.frame, &mut self.line] {
                held.drain(..held.len().saturating_sub(LONGEST_FRAME));
                held.extend(piece);
            }
            match piece.last() {
                Some(b'\n') => self.end_line()?,
                Some(0) => self.end_frame()?,
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn end_line(&mut self) -> Result<()> {
        let line = take(&mut self.line);
        let line = String::from_utf8_lossy(&line);
        match decode::sealed_in(&line) {
            Some(sealed) => _ = self.unseal(&sealed)?,
            None if self.is_text && self.image.board.supervisor => {
                self.preamble += if self.preamble.len() < LONGEST_FRAME {
                    &line
                } else {
                    ""
                };
            }
            // The user's own firmware is heard through a tool, whose errors are among these lines.
            None if self.is_text && (self.is_ours || self.expected_build == 0) => {
                self.log(line.trim_end())
            }
            None => {}
        }
        if self.is_text && self.is_ours {
            self.frame.clear();
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        let frame = take(&mut self.frame);
        self.line = Vec::new();
        self.is_text = false;
        if let Some(pc) = last_words(&frame) {
            self.boot.stop_at(pc, self.image);
            return Ok(());
        }
        let named = banner(&frame);
        if let Some((build, starts)) = named {
            if starts {
                self.start_again();
            }
            // A flipped bit in one banner must not overrule the other, or the greeting.
            if self.boot.hello.is_none() && self.build != Some(self.expected_build) {
                self.build = Some(build);
            }
        }
        let mut is_record = false;
        for message in self.decoder.decode(&frame) {
            match message {
                Message::Sealed(sealed) => is_record = self.unseal(&sealed)?,
                _ if named.is_some() => {}
                // What an older image sends may look like any of this one's messages.
                Message::Log(line) if self.is_speaking() => self.log(&line),
                Message::Malformed if self.is_ours => {
                    let text =
                        str::from_utf8(&frame).map(|text| text.trim_end_matches('\0').trim());
                    self.log(text.unwrap_or("(bytes that are no defmt frame)"));
                }
                Message::Log(_) | Message::Malformed => {}
            }
        }
        self.build_is_settled = frame.len() > 1 && named.is_none();
        if is_record {
            self.first_byte = frame.first().copied();
            return Ok(());
        }
        self.salvage(&frame)
    }

    /// Looks for a whole record behind chatter, or behind a frame that has lost its end.
    fn salvage(&mut self, frame: &[u8]) -> Result<()> {
        let first_byte = self.first_byte;
        let starts = frame.len().saturating_sub(LONGEST_RECORD_FRAME).max(1)..frame.len();
        for start in starts.filter(|&start| Some(frame[start]) == first_byte) {
            for message in self.decoder.decode(&frame[start..]) {
                if let Message::Sealed(sealed) = message {
                    self.unseal(&sealed)?;
                }
            }
        }
        Ok(())
    }

    /// Checks a record and accepts it. False if it is damaged; the next record's number will show the
    /// loss.
    fn unseal(&mut self, sealed: &[u8]) -> Result<bool> {
        match Record::read(sealed) {
            Ok((number, record)) => self.record(number, record),
            Err(error @ wire::Error::Format(_)) => bail!(error),
            Err(_) => return Ok(false),
        }
        Ok(true)
    }
}

/// The build that a line of plain text in `bytes` names, and whether its boot starts there.
fn banner(bytes: &[u8]) -> Option<(u64, bool)> {
    let text = String::from_utf8_lossy(bytes);
    let (digits, rest) = text.rsplit_once(BANNER_PREFIX)?.1.split_at_checked(16)?;
    let starts = rest.starts_with(" starts");
    (starts || rest.starts_with(" ends")).then_some((u64::from_str_radix(digits, 16).ok()?, starts))
}

/// The address that a line of plain text in `bytes` gives for a fault.
fn last_words(bytes: &[u8]) -> Option<u64> {
    let digits = bytes
        .strip_prefix(LAST_WORDS_PREFIX.as_bytes())?
        .strip_suffix(b"\r\n\0")?;
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
