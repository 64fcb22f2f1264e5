//! Finds one boot's records among whatever else a console carries.
//!
//! Nothing on a serial line can be trusted: firmware chatters, bytes are lost or altered, and
//! the board may be reset or may hold an older image.

mod source;

pub(crate) use source::Source;

use crate::collect::Boot;
use crate::decode::{self, Decoder, Item};
use crate::elf::Image;
use crate::progress::Progress;
use anyhow::{Result, bail};
use barebench_wire::{self as wire, BANNER_PREFIX, Record};
use std::time::{Duration, Instant};

/// Only the end of a longer run of bytes with no zero is kept.
const LONGEST_FRAME: usize = 64 << 10;
/// A record, with defmt's header, a timestamp and the framing.
const LONGEST_RECORD_FRAME: usize = wire::MAX_RECORD_BYTES + 128;

/// The records are from the build with this identity, which is not the expected one.
#[derive(Debug)]
pub(crate) struct OtherBuild(pub(crate) u64);

impl std::fmt::Display for OtherBuild {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the capture is from another build ({:016x})", self.0)
    }
}

impl std::error::Error for OtherBuild {}

/// Reads until a boot of `image` ends. Of the boots in a saved file, the last one counts.
pub(crate) fn follow(
    source: &Source,
    image: &Image,
    build: u64,
    patience: Duration,
) -> Result<Boot> {
    let table = decode::table(&image.bytes, 0)?;
    let mut decoder = Decoder::new(&table);
    let mut listener = Listener {
        image,
        expected: build,
        progress: Progress::new(),
        boot: Boot::default(),
        build: None,
        first_byte: None,
        records: 0,
        last_record: Instant::now(),
    };
    let (mut frame, mut line) = (Vec::new(), Vec::new());
    let ending = 'reading: loop {
        let bytes = match source.next(listener.last_record, patience) {
            Ok(bytes) => bytes,
            Err(ending) => {
                // The last frame may lack only its zero.
                frame.push(0);
                listener.frame(&mut decoder, &frame)?;
                listener.line(&line)?;
                break ending;
            }
        };
        source.keep(&bytes)?;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.drain(..line.len().saturating_sub(LONGEST_FRAME));
            line.extend(piece);
            if line.ends_with(b"\n") {
                listener.line(&std::mem::take(&mut line))?;
                if !source.is_saved && listener.is_over() {
                    break 'reading String::new();
                }
            }
        }
        for piece in bytes.split_inclusive(|&byte| byte == 0) {
            frame.drain(..frame.len().saturating_sub(LONGEST_FRAME));
            frame.extend(piece);
            if frame.ends_with(&[0]) {
                listener.frame(&mut decoder, &frame)?;
                // A banner has no checksum, so the greeting after it may yet overrule it.
                let is_settled = frame.len() > 1 && banner(&frame).is_none();
                let is_other = is_settled && listener.other_build().is_some();
                if !source.is_saved && (listener.is_over() || is_other) {
                    break 'reading String::new();
                }
                frame.clear();
            }
        }
    };
    listener.finish(&ending)
}

struct Listener<'a> {
    image: &'a Image,
    expected: u64,
    progress: Progress,
    boot: Boot,
    /// The build that this boot says it is.
    build: Option<u64>,
    /// What a record's frame starts with.
    first_byte: Option<u8>,
    /// The whole records of this boot.
    records: usize,
    last_record: Instant,
}

impl Listener<'_> {
    fn is_over(&self) -> bool {
        self.boot.done || self.boot.stopped
    }

    fn other_build(&self) -> Option<u64> {
        self.build.filter(|&build| build != self.expected)
    }

    /// Takes a line of text, as a tool such as probe-rs prints once it has decoded a frame.
    fn line(&mut self, line: &[u8]) -> Result<()> {
        let sealed = decode::sealed_in(&String::from_utf8_lossy(line));
        match sealed.as_deref().map(Record::read) {
            Some(Ok((number, record))) => self.record(number, record),
            Some(Err(error @ wire::Error::Format(_))) => bail!(error),
            _ => {}
        }
        Ok(())
    }

    /// Takes bytes that end in their only zero.
    fn frame(&mut self, decoder: &mut Decoder<'_>, frame: &[u8]) -> Result<()> {
        if let Some((build, starts)) = banner(frame) {
            if starts {
                self.restart();
            }
            // A flipped bit in one banner must not overrule the other, or the greeting.
            if self.boot.hello.is_none() && self.build != Some(self.expected) {
                self.build = Some(build);
            }
        }
        let mut is_record = false;
        decoder.feed(frame, |item| {
            match item {
                Item::Record(number, record) => {
                    is_record = true;
                    self.first_byte = frame.first().copied();
                    self.record(number, record);
                }
                Item::Log(line) if self.records > 0 && !self.is_over() => {
                    self.progress
                        .log(&format!("[{}] {line}", self.image.board.name));
                }
                Item::Damaged(error @ wire::Error::Format(_)) => bail!(error),
                // If it was a record, the next one's number shows the loss.
                Item::Log(_) | Item::Damaged(_) => {}
            }
            Ok(())
        })?;
        if is_record {
            Ok(())
        } else {
            self.salvage(decoder, frame)
        }
    }

    /// Looks for a whole record behind chatter, or behind a frame that has lost its end.
    fn salvage(&mut self, decoder: &mut Decoder<'_>, frame: &[u8]) -> Result<()> {
        let first_byte = self.first_byte;
        let starts = frame.len().saturating_sub(LONGEST_RECORD_FRAME).max(1)..frame.len();
        for start in starts.filter(|&start| Some(frame[start]) == first_byte) {
            decoder.feed(&frame[start..], |item| {
                if let Item::Record(number, record) = item {
                    self.record(number, record);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn record(&mut self, number: u32, record: Record<'_>) {
        match record {
            Record::Hello(hello) => {
                self.restart();
                self.build = Some(hello.build);
            }
            // Two boots must never mix, even if the second one's start was lost.
            _ if self.is_over() || number < self.boot.next_number => self.restart(),
            _ => {}
        }
        if let Record::Begin { index, name } = record {
            let board = &self.image.board.name;
            self.progress
                .show(&format!("{board}: [{}] {name}", index + 1));
        }
        self.records += 1;
        self.last_record = Instant::now();
        self.boot.accept(number, record, self.image);
    }

    fn restart(&mut self) {
        if self.records > 0 {
            self.progress
                .log("note: the board started again, so its earlier records are dropped");
        }
        (self.boot, self.build, self.records) = (Boot::default(), None, 0);
    }

    fn finish(mut self, ending: &str) -> Result<Boot> {
        if let Some(build) = self.other_build() {
            bail!(OtherBuild(build));
        }
        match (self.build, self.records) {
            (None, 0) => bail!(
                "{ending}, and no record was found. Check the baud rate, that the bytes are \
                 saved unchanged, and that the image was not made with --plain"
            ),
            (Some(_), 0) => bail!(
                "{ending}. The board started, but no record is whole: the bytes must be saved \
                 unchanged, not as text"
            ),
            (None, _) => {
                bail!("the capture lacks both its start and its end, which name its build")
            }
            (Some(_), _) => {}
        }
        if !self.is_over() {
            self.boot.fail(format!("{ending} before the last record"));
        }
        Ok(self.boot)
    }
}

/// The build that a line of plain text in `bytes` names, and whether its boot starts there.
fn banner(bytes: &[u8]) -> Option<(u64, bool)> {
    let text = String::from_utf8_lossy(bytes);
    let (digits, rest) = text.rsplit_once(BANNER_PREFIX)?.1.split_at_checked(16)?;
    let starts = rest.starts_with(" starts");
    (starts || rest.starts_with(" ends")).then_some((u64::from_str_radix(digits, 16).ok()?, starts))
}
