//! Boots firmware that sends no records under a tracer, and passes its console on to stderr.

use super::Rig;
use super::audience::{Audience, Heard, listen};
use super::traced::attachment;
use crate::image::Image;
use crate::runner::{Ending, Guest, Hang, Interventions, Launch};
use anyhow::Result;
use barebench_report::printable;
use barebench_trace::windows::Windows;
use barebench_trace::{Detail, Program, Tracer};
use barebench_wire::Options;
use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, Instant};

/// How much of a console is passed on.
const CONSOLE_BYTES: usize = 64 << 10;
/// The longest wait for the console to end, once its trace has.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// How many readings of the program counter must agree before a silent core counts as standing still.
const LOOKS: usize = 4;

/// An image of the user's own, and all that it takes to boot that.
pub(crate) struct Firmware {
    pub(crate) image: Image,
    /// The image's code, with the symbols of any other files and the places at which code has been
    /// found to run.
    pub(crate) program: Program,
    pub(crate) rig: Rig,
    pub(crate) interventions: Interventions,
    /// How many bytes of the console have been passed on. A later boot prints the same again.
    pub(crate) bytes_shown: usize,
}

/// What one boot showed.
pub(crate) struct FirmwareBoot<T> {
    pub(crate) outcome: T,
    pub(crate) ending: Ending,
    pub(crate) timed_out: bool,
    /// The core stayed at this address, which has no code, and ran no instruction.
    pub(crate) lost_at: Option<u64>,
    /// The lines that were never typed, as their prompt did not come.
    pub(crate) untyped: usize,
}

impl Firmware {
    /// Runs the firmware until it ends, or the source of `windows` is done, or the time is over.
    pub(crate) fn boot<W: Windows<Outcome: Send + 'static>>(
        &mut self,
        detail: &Detail,
        windows: impl FnOnce() -> W + Send + 'static,
    ) -> Result<FirmwareBoot<W::Outcome>> {
        let tracer = self.rig.tracer(&self.program, detail, windows)?;
        let mut guest = self.rig.runner.start(Launch {
            image: &self.image,
            options: &Options::default(),
            tracer: Some(attachment(&tracer, detail)),
            interventions: &self.interventions,
        })?;
        let mut echo = Echo {
            tracer: Some(&tracer),
            is_silent: Cell::new(false),
            is_in_a_line: false,
            bytes_heard: 0,
            bytes_shown: &mut self.bytes_shown,
            lines: &self.interventions.lines,
            prompt: &self.interventions.prompt,
            since_typing: Vec::new(),
        };
        let deadline = Instant::now() + self.rig.timeout;
        let mut lost_at = None;
        let heard = loop {
            let heard = listen(&mut *guest, &mut echo, |_| deadline)?;
            echo.type_what_is_due(&mut *guest)?;
            // Until a late trace starts, silence is no sign of anything.
            if echo.is_silent.take() && detail.starts.is_empty() {
                lost_at = standstill(&mut *guest)
                    .filter(|&address| self.program.linked(address).is_none());
            }
            if heard != Heard::Enough || tracer.is_finished() || lost_at.is_some() {
                break heard;
            }
        };
        let untyped = std::mem::take(&mut echo.lines).len();
        // Nothing more is wanted of the machine, so stop it, which ends its console too.
        guest.stop();
        echo.tracer = None;
        let deadline = Instant::now() + LAST_WORDS;
        listen(&mut *guest, &mut echo, |_| deadline)?;
        if echo.is_in_a_line {
            eprintln!();
        }
        let ending = guest.finish();
        Ok(FirmwareBoot {
            outcome: tracer.finish()?,
            ending,
            timed_out: heard == Heard::TimedOut,
            lost_at,
            untyped,
        })
    }
}

/// The address at which a core stands, if that does not change.
fn standstill(guest: &mut dyn Guest) -> Option<u64> {
    let Hang::Sampled(looks) = guest.locate_hang() else {
        return None;
    };
    let looks: Vec<_> = looks.take(LOOKS).collect();
    looks
        .first()
        .copied()
        .filter(|&first| looks == [first; LOOKS])
}

/// Passes a console on, until there is something else to do.
struct Echo<'a, T> {
    /// The tracer whose end or silence interrupts the echo. With none, the echo goes on until the
    /// console ends.
    tracer: Option<&'a Tracer<T>>,
    is_silent: Cell<bool>,
    /// The text that has been passed on does not end with a line break.
    is_in_a_line: bool,
    bytes_heard: usize,
    bytes_shown: &'a mut usize,
    /// The lines that are yet to be typed.
    lines: &'a [String],
    prompt: &'a str,
    /// The end of what has been printed since the last line was typed.
    since_typing: Vec<u8>,
}

impl<T> Echo<'_, T> {
    fn is_line_due(&self) -> bool {
        !self.lines.is_empty()
            && self.bytes_heard > 0
            && memchr::memmem::find(&self.since_typing, self.prompt.as_bytes()).is_some()
    }

    fn type_what_is_due(&mut self, guest: &mut dyn Guest) -> Result<()> {
        while self.is_line_due()
            && let Some(line) = self.lines.split_off_first()
        {
            // This is what a terminal sends for its Enter key.
            guest.type_in(format!("{line}\r").as_bytes())?;
            self.since_typing.clear();
        }
        Ok(())
    }
}

impl<T: Send + 'static> Audience for Echo<'_, T> {
    const GLANCE: Option<Duration> = Some(Duration::from_millis(5));

    fn hear(&mut self, bytes: &[u8]) -> Result<()> {
        self.since_typing
            .drain(..self.since_typing.len().saturating_sub(self.prompt.len()));
        self.since_typing.extend(bytes);
        let [start, end] = [*self.bytes_shown, CONSOLE_BYTES]
            .map(|place| place.saturating_sub(self.bytes_heard).min(bytes.len()));
        self.bytes_heard += bytes.len();
        *self.bytes_shown = self.bytes_heard.max(*self.bytes_shown);
        let text =
            String::from_utf8_lossy(bytes.get(start..end).unwrap_or_default()).replace('\r', "");
        self.is_in_a_line = text
            .chars()
            .last()
            .map_or(self.is_in_a_line, |last| last != '\n');
        let lines: Vec<_> = text.split('\n').map(printable).collect();
        _ = write!(std::io::stderr(), "{}", lines.join("\n"));
        Ok(())
    }

    fn has_heard_enough(&self) -> bool {
        self.tracer.is_some_and(|tracer| {
            self.is_silent
                .set(self.is_silent.get() || tracer.has_fallen_silent());
            tracer.is_finished() || self.is_silent.get() || self.is_line_due()
        })
    }
}
