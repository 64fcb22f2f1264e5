//! Where records go: in frames to a runner, and as a plain table to wherever a person reads.

use crate::lock::Shared;
use crate::{hooks, options, system};
use barebench::{Frames, Report, Text};
use barebench_wire::{BANNER_PREFIX, Record};
use core::fmt::{self, Write};

/// The plain table of results. The failure handlers share it, so that they can name the benchmark.
static TABLE: Shared<Text<Table>> = Shared::new(Text::new(Table));

/// The `build` of the options, which are too large to read again on a small stack.
static BUILD: Shared<u64> = Shared::new(0);

pub(crate) fn set_build(build: u64) {
    BUILD.with(|kept| *kept = build);
}

/// The board's report.
#[derive(Debug)]
pub(crate) enum Reporter {
    Results,
    /// The results for `cargo test` with no runner, which only sees each body run and checks no limit.
    Trial,
    /// With no runner, the names alone, as Rust's own test harness lists them.
    Names,
}

impl Report for Reporter {
    fn send(&mut self, record: &Record<'_>) {
        #[cfg(target_os = "none")]
        match record {
            // Forget any throttling from before the benchmark began.
            Record::Begin { .. } => _ = system::was_throttled(),
            Record::End { .. } if system::was_throttled() => self.deliver(&Record::Throttled),
            _ => {}
        }
        self.deliver(record);
    }

    fn has_broken_a_limit(&self) -> bool {
        // A runner checks the limits itself.
        !options::filled() && TABLE.with(|table| table.has_broken_a_limit()) == Some(true)
    }
}

impl Reporter {
    fn deliver(&self, record: &Record<'_>) {
        if options::filled() {
            match record {
                Record::Hello(_) => banner("starts"),
                Record::Done | Record::Paused => banner("ends"),
                Record::Failed(failure) if failure.cause.ends_the_boot() => banner("ends"),
                _ => {}
            }
            Frames.send(record);
            #[cfg(target_os = "none")]
            if let Record::Hello(_) = record {
                send_clock();
            }
        }
        match (self, record) {
            _ if options::filled() && system::screen().is_none() => {}
            (Self::Trial, Record::Limits(_)) => {}
            (Self::Results | Self::Trial, _) => add_to_table(record),
            (Self::Names, Record::Begin { name, .. }) => _ = writeln!(Table, "{name}: benchmark"),
            (Self::Names, _) => {}
        }
    }
}

/// Sends the core's clock rate, if the board knows it. Never inlined, because a record is large and a failure
/// may be reported on what is left of a stack.
#[cfg(target_os = "none")]
#[inline(never)]
fn send_clock() {
    if let Some(hertz) = system::clock_hertz() {
        Frames.send(&Record::Clock(hertz));
    }
}

#[inline(never)]
fn add_to_table(record: &Record<'_>) {
    if TABLE.with(|table| table.send(record)).is_none() {
        // The failure struck while the table was being written.
        Text::new(Table).send(record);
    }
}

/// Names the build in plain text, because another build's frames cannot even be decoded.
#[inline(never)]
fn banner(what: &str) {
    if let Some(build @ 1..) = BUILD.with(|build| *build) {
        // The zero bytes keep the banner apart from the frames.
        _ = write!(
            hooks::Console,
            "\0{BANNER_PREFIX}{build:016x} {what}: use `cargo barebench capture`\r\n\0"
        );
    }
}

struct Table;

impl Write for Table {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A serial terminal does not return to the margin by itself.
        const NEWLINE: &[u8] = if cfg!(target_os = "none") {
            b"\r\n"
        } else {
            b"\n"
        };
        if let Some(show) = system::screen() {
            show(text);
        }
        if !options::filled() {
            for (index, line) in text.split('\n').enumerate() {
                if index > 0 {
                    system::write(NEWLINE);
                }
                system::write(line.as_bytes());
            }
        }
        Ok(())
    }
}
