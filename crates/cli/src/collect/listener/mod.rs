//! Finds one boot's records among whatever else a console carries.
//!
//! No console can be trusted: firmware and flashing tools chatter, a serial line loses or alters
//! bytes, and the board may be reset or may hold an older image. Records come as defmt frames, or
//! as lines of text if a tool such as probe-rs has decoded those.

mod framing;
mod judging;

pub(super) use judging::OtherBuild;

use super::audience::Audience;
use super::boot::Boot;
use super::decode::Decoder;
use crate::image::Image;
use crate::progress::Progress;
use crate::runner::Guest;
use anyhow::Result;
use barebench_wire::Record;
use defmt_decoder::Table;
use std::time::Instant;

/// The most resets of a board that still count as progress.
const MOST_RESETS: u32 = 3;

pub(super) struct Listener<'a> {
    pub(super) boot: Boot,
    /// When the board last showed progress.
    progress_at: Option<Instant>,
    image: &'a Image,
    decoder: Decoder<'a>,
    display: Progress,
    /// The runner started this boot, so nobody has a reason to reset the board.
    is_ours: bool,
    /// The console is a saved file. Of the boots in it, the last one counts.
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
    /// The number of undamaged records in this boot.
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

    /// Prepares for a paused machine that has been reset: the same boot goes on after another `Hello`.
    pub(super) fn expect_greeting(&mut self) {
        self.boot.stopped = false;
        self.boot.is_paused = false;
        self.boot.next_number = 0;
        self.records = 0;
        self.is_text = true;
        self.progress_at = None;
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

    fn hear(&mut self, bytes: &[u8]) -> Result<()> {
        self.split(bytes)
    }

    fn has_heard_enough(&self) -> bool {
        let is_other = self.build_is_settled && self.other_build().is_some();
        !self.is_recording && (self.boot.is_over() || is_other)
    }
}

impl Listener<'_> {
    fn other_build(&self) -> Option<u64> {
        self.build.filter(|&build| build != self.expected_build)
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
            Some(running) => self
                .display
                .log(&format!("[{board} {}] {text}", running.name)),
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
                self.display
                    .show(&format!("{board}: [{}] {name}", index + 1));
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
            self.boot = Boot::default();
            self.build = None;
            self.records = 0;
        }
    }
}
