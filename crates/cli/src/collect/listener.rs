//! Finds one boot's records among whatever else a console carries.
//!
//! No console can be trusted: firmware and flashing tools chatter, a serial line loses or alters
//! bytes, and the board may be reset or may hold an older image. Records come as defmt frames, or
//! as lines of text if a tool such as probe-rs has decoded those.

use super::audience::Audience;
use super::boot::Boot;
use super::decode::{self, Decoder, Message};
use crate::image::Image;
use crate::output::progress::Progress;
use crate::runner::{Ending, Guest};
use anyhow::{Result, bail};
use barebench_report::printable;
use barebench_wire::{self as wire, BANNER_PREFIX, LAST_WORDS_PREFIX, Record};
use defmt_decoder::Table;
use std::mem::take;
use std::time::Instant;

/// Only the end of a longer run of bytes with no zero is kept.
const LONGEST_FRAME: usize = 64 << 10;
/// A record, with defmt's header, a timestamp and the framing.
const LONGEST_RECORD_FRAME: usize = wire::MAX_RECORD_BYTES + 128;
/// A board that starts again more often than this is getting nowhere.
const MOST_RESETS: u32 = 3;

/// The records are from the build with this identity, which is not the expected one.
#[derive(Debug)]
pub(super) struct OtherBuild(pub(super) u64);

impl std::fmt::Display for OtherBuild {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the records are from another build ({:016x})", self.0)
    }
}

impl std::error::Error for OtherBuild {}

pub(super) struct Listener<'a> {
    pub(super) boot: Boot,
    /// When the board last showed that it gets on.
    progress_at: Option<Instant>,
    image: &'a Image,
    decoder: Decoder<'a>,
    display: Progress,
    /// The runner started this boot, so nobody has a reason to reset the board.
    is_ours: bool,
    /// Of the boots in a recording, the last one counts.
    is_recording: bool,
    expected_build: u64,
    /// The build that this boot says it is.
    build: Option<u64>,
    /// A frame has followed the banner, which has no checksum, and has not overruled it.
    build_is_settled: bool,
    /// The bytes since the last zero, and since the last line end.
    frame: Vec<u8>,
    line: Vec<u8>,
    /// No zero has come, so there are no frames.
    is_text: bool,
    /// What SBI firmware printed before the image. It is shown only if the image does not start.
    preamble: String,
    /// What a record's frame starts with.
    first_byte: Option<u8>,
    /// The whole records of this boot.
    records: usize,
    resets: u32,
}

impl<'a> Listener<'a> {
    pub(super) fn new(
        image: &'a Image,
        strings: Option<&'a Table>,
        guest: &dyn Guest,
        is_ours: bool,
    ) -> Self {
        Self {
            boot: Boot::loaded_at(guest.load_bias()),
            progress_at: None,
            image,
            decoder: Decoder::new(strings),
            display: Progress::new(),
            is_ours,
            is_recording: guest.is_recording(),
            expected_build: guest.build(),
            build: None,
            build_is_settled: false,
            frame: Vec::new(),
            line: Vec::new(),
            is_text: true,
            preamble: String::new(),
            first_byte: None,
            records: 0,
            resets: 0,
        }
    }

    /// The paused machine has been reset, so the same boot goes on after another greeting.
    pub(super) fn expect_greeting(&mut self) {
        (
            self.boot.stopped,
            self.boot.is_paused,
            self.boot.next_number,
        ) = (false, false, 0);
        (self.records, self.is_text, self.progress_at) = (0, true, None);
    }

    /// Whether any record has come since the start or the last reset.
    pub(super) fn has_records(&self) -> bool {
        self.records > 0
    }
}

impl Audience for Listener<'_> {
    fn progress_at(&self) -> Option<Instant> {
        self.progress_at
    }

    fn has_heard_enough(&self) -> bool {
        let is_other = self.build_is_settled && self.other_build().is_some();
        !self.is_recording && (self.boot.is_over() || is_other)
    }

    fn hear(&mut self, bytes: &[u8]) -> Result<()> {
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
}

impl Listener<'_> {
    fn other_build(&self) -> Option<u64> {
        self.build.filter(|&build| build != self.expected_build)
    }

    fn end_line(&mut self) -> Result<()> {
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
            // Firmware of the user's own comes through a tool, whose errors are among these.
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
        (self.line, self.is_text) = (Vec::new(), false);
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
                    let text = str::from_utf8(&frame).map(|it| it.trim_end_matches('\0').trim());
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

    /// False if the record is damaged. The next one's number will show the loss.
    fn unseal(&mut self, sealed: &[u8]) -> Result<bool> {
        match Record::read(sealed) {
            Ok((number, record)) => self.record(number, record),
            Err(error @ wire::Error::Format(_)) => bail!(error),
            Err(_) => return Ok(false),
        }
        Ok(true)
    }

    /// Whether frames come from this image.
    fn is_speaking(&self) -> bool {
        let is_known = self.records > 0 || (self.is_ours && self.expected_build == 0);
        is_known && !self.boot.is_over()
    }

    fn log(&mut self, text: &str) {
        let board = &self.image.board.name;
        match self.boot.current() {
            _ if text.is_empty() => {}
            Some(running) => (self.display).log(&format!("[{board} {}] {text}", running.name)),
            None => self.display.log(&format!("[{board}] {text}")),
        }
    }

    fn record(&mut self, number: u32, record: Record<'_>) {
        // Two boots must never mix, even if the second one's start was lost.
        let is_hello = matches!(record, Record::Hello(_));
        if is_hello || self.boot.is_over() || number < self.boot.next_number {
            self.start_again();
        }
        if self.boot.is_over() {
            return;
        }
        match record {
            Record::Hello(hello) => self.build = Some(hello.build),
            Record::Begin { index, name } => {
                let board = &self.image.board.name;
                (self.display).show(&format!("{board}: [{}] {name}", index + 1));
                self.note_progress();
            }
            _ => {}
        }
        if !self.is_ours {
            self.note_progress();
        }
        self.records += 1;
        self.boot.accept(number, record, self.image);
    }

    fn note_progress(&mut self) {
        if self.resets <= MOST_RESETS {
            self.progress_at = Some(Instant::now());
        }
    }

    fn start_again(&mut self) {
        if self.records == 0 {
            self.build = None;
        } else if self.is_ours {
            if !self.boot.is_over() {
                self.boot.stop("the board was reset".to_owned());
            }
        } else {
            self.resets += 1;
            if self.resets <= MOST_RESETS {
                let note = "note: the board started again, so its earlier records are dropped";
                self.display.log(note);
            }
            (self.boot, self.build, self.records) = (Boot::default(), None, 0);
        }
    }

    /// The boot, or why nothing of it can be used.
    pub(super) fn finish(mut self, ending: Ending, timed_out: bool) -> Result<Boot> {
        if !self.has_heard_enough() {
            // The last record may lack only its zero or its line end.
            self.end_line()?;
            self.hear(&[0])?;
        }
        match self.is_ours {
            true => self.judge_our_boot(ending, timed_out)?,
            false => self.judge_capture(ending.status)?,
        }
        Ok(self.boot)
    }

    fn judge_our_boot(&mut self, ending: Ending, timed_out: bool) -> Result<()> {
        let Ending {
            status,
            complaints,
            bad_access,
            ..
        } = ending;
        if let Some(access) = bad_access.filter(|_| !self.boot.is_over()) {
            self.boot.stop_for(access, self.image);
        }
        let board = &self.image.board.name;
        if self.other_build().is_some() {
            bail!(
                "{board} ran another image than the one that it was given: see that its command \
                 loads the file that it is passed, and prints nothing from earlier runs"
            );
        }
        if self.boot.hello.is_none() && !self.boot.stopped {
            let how = match self.records {
                0 if timed_out => "it stayed silent",
                0 => &status,
                _ => "its first record was lost: open the console before the board starts",
            };
            let preamble = Vec::from_iter(self.preamble.lines().map(printable)).join("\n");
            let said = format!("{preamble}\n{complaints}");
            bail!(
                "{}",
                format!("{board} did not start ({how})\n{}", said.trim()).trim_end()
            );
        }
        if !self.boot.is_over() {
            let reason = format!("{board} stopped with no word of why ({status}) {complaints}");
            self.boot.fail(reason.trim_end().to_owned());
        } else if !complaints.is_empty() {
            self.display.log(&complaints);
        }
        Ok(())
    }

    fn judge_capture(&mut self, mut ending: String) -> Result<()> {
        if let Some(build) = self.other_build() {
            bail!(OtherBuild(build));
        }
        if self.resets > MOST_RESETS && !self.boot.is_over() {
            ending = format!("the board was reset {} times, and {ending}", self.resets);
        }
        match (self.build, self.records) {
            (_, 0) if self.resets > MOST_RESETS => bail!("{ending}"),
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
        if !self.boot.is_over() {
            self.boot.fail(format!("{ending} before the last record"));
        }
        Ok(())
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
