//! Where records go: in frames to a runner, and as a plain table to wherever a person reads.

use crate::boards::{Board, Selected};
use crate::options;
use barebench::{Frames, Report, Text};
use barebench_wire::{BANNER_PREFIX, Cause, Options, Record};
use core::fmt;
use spin::mutex::SpinMutex;

/// Shared with the failure handlers, so that they can name the benchmark.
static TABLE: SpinMutex<Text<Table>> = SpinMutex::new(Text::new(Table));

/// The board's report.
#[derive(Debug)]
pub struct Reporter;

impl Report for Reporter {
    fn send(&mut self, record: &Record<'_>) {
        if options::filled() {
            match record {
                Record::Hello(_) => banner("starts"),
                Record::Done => banner("ends"),
                Record::Failed(failure) if failure.cause != Cause::Misuse => banner("ends"),
                _ => {}
            }
            Frames.send(record);
        }
        if !options::filled() || Selected::screen().is_some() {
            match TABLE.try_lock() {
                Some(mut table) => table.send(record),
                // The failure struck while the table was being written.
                None => Text::new(Table).send(record),
            }
        }
    }
}

/// Names the build in plain text, because another build's frames cannot even be decoded.
fn banner(what: &str) {
    if let Ok(Some(Options {
        build: build @ 1.., ..
    })) = options::options()
    {
        // The zeros keep it apart from the frames.
        crate::println!("\0{BANNER_PREFIX}{build:016x} {what}: use `cargo barebench capture`\r");
        Selected::write(&[0]);
    }
}

struct Table;

impl fmt::Write for Table {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A serial terminal does not return to the margin by itself.
        const NEWLINE: &[u8] = if cfg!(target_os = "none") {
            b"\r\n"
        } else {
            b"\n"
        };
        if let Some(show) = Selected::screen() {
            show(text);
        }
        if !options::filled() {
            for (index, line) in text.split('\n').enumerate() {
                if index > 0 {
                    Selected::write(NEWLINE);
                }
                Selected::write(line.as_bytes());
            }
        }
        Ok(())
    }
}
