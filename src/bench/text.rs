//! Results as a plain table, for a console that nobody decodes.

use super::Report;
use super::peaks::{Breach, Named, Peaks};
use super::wire::{Cause, EarlyStop, Failure, MAX_NAME_BYTES, Record, Role, Series};
use crate::event::Generic;
use crate::pmu::{Reading, Reason};
use core::fmt::{self, Write};
use heapless::String;

/// Reports to any [`fmt::Write`]: a line for each event, with the least reading net of overhead,
/// and the greatest and the first where they differ. It also holds each benchmark to its
/// [limits](crate::Bencher::limits).
pub struct Text<W> {
    out: W,
    name: String<MAX_NAME_BYTES>,
    /// The series whose samples are arriving, and its least reading for each role.
    open: Option<(Series, [u64; 3])>,
    /// The open series' greatest reading of the body.
    greatest: u64,
    /// The greatest reading of the last row, if the first call's can be set beside it.
    last_greatest: Option<u64>,
    /// What was subtracted in the last row.
    overhead: u64,
    /// The event of the last row, if it has a name and an exact number.
    last_event: Option<Named>,
    peaks: Peaks,
    has_broken_a_limit: bool,
}

impl<W: Write> Text<W> {
    /// A report that writes to `out`.
    pub const fn new(out: W) -> Self {
        Self {
            out,
            name: String::new(),
            open: None,
            greatest: 0,
            last_greatest: None,
            overhead: 0,
            last_event: None,
            peaks: Peaks::new(),
            has_broken_a_limit: false,
        }
    }

    /// Writes one line of the table. `worst` is the greatest reading, if that is worth showing.
    fn row(
        &mut self,
        event: &str,
        reading: Reading,
        worst: Option<u64>,
        disturbed: bool,
    ) -> fmt::Result {
        write!(self.out, "{:<24} {event:<22} ", self.name)?;
        match reading.value() {
            Ok(value) => write!(self.out, "{value:>12}")?,
            Err(_) => write!(self.out, "{:>12}", "-")?,
        }
        if let Some(worst) = worst.filter(|_| reading.value().is_ok()) {
            write!(self.out, "  up to {worst}")?;
        }
        if let Some(reason) = reading.reason() {
            write!(self.out, "  {}: {reason}", reason.status().name())?;
        } else if reading == Reading::Measured(0) && matches!(event, "instructions" | "cycles") {
            self.out
                .write_str("  the same as an empty body: was it optimised away?")?;
        }
        if disturbed {
            self.out
                .write_str("  (something else was using the core)")?;
        }
        writeln!(self.out)
    }

    fn close_series(&mut self) -> fmt::Result {
        let Some((series, [body, empty, yardstick])) = self.open.take() else {
            return Ok(());
        };
        let (times, per) = match series.yardstick {
            0 => (1, 1),
            adds => (u64::from(adds), yardstick),
        };
        let per = per.saturating_mul(series.batch.into());
        let net = body.saturating_sub(empty).saturating_mul(times);
        let reading = match net.saturating_add(per / 2).checked_div(per) {
            Some(value) => Reading::new(value, series.reason.map(Reason::from_code)),
            None => Reading::Unsupported(Reason::BELOW_TIMER_STEP),
        };
        let generic =
            Generic::from_code(series.event.config).filter(|_| series.event.family.is_none());
        let mut event = String::<32>::new();
        match generic {
            Some(generic) => event.write_str(generic.name())?,
            None => write!(event, "r{:x}", series.event.config)?,
        }
        // A coarse timer's greatest reading says more of the machine than of the body.
        let is_exact = series.step == 1 && series.batch == 1 && series.yardstick == 0;
        let worst = (is_exact && self.greatest > body).then(|| self.greatest.saturating_sub(empty));
        let is_single = series.batch == 1 && series.yardstick == 0;
        self.last_greatest = is_single.then_some(self.greatest);
        self.overhead = empty;
        self.last_event = generic
            .map(Named::Generic)
            .filter(|_| is_single && reading.value().is_ok());
        self.note_peak(self.greatest);
        self.row(&event, reading, worst, series.disturbed)
    }

    /// Notes a call's reading of the last row's event, for the check of the limits.
    fn note_peak(&mut self, reading: u64) {
        if let Some(event) = self.last_event {
            self.peaks
                .note(event, reading.saturating_sub(self.overhead));
        }
    }

    fn check(&mut self, limits: &str) -> fmt::Result {
        for limit in limits
            .split(',')
            .map(str::trim_ascii)
            .filter(|limit| !limit.is_empty())
        {
            let Err(breach) = self.peaks.check(limit.as_bytes()) else {
                continue;
            };
            self.has_broken_a_limit = true;
            write!(self.out, "{:<24} FAIL: {limit}: ", self.name)?;
            match breach {
                Breach::Reached(peak) => writeln!(self.out, "a call took {peak}")?,
                Breach::Unchecked => writeln!(self.out, "only `cargo barebench` can check this")?,
            }
        }
        Ok(())
    }

    fn note(&mut self, role: Role, value: u64) {
        if let Some((_, least)) = &mut self.open {
            least[role as usize] = least[role as usize].min(value);
        }
        if role == Role::Body {
            self.greatest = self.greatest.max(value);
        }
    }

    fn failure(&mut self, failure: &Failure<'_>) -> fmt::Result {
        let cause = match failure.cause {
            Cause::Panic => "panicked",
            Cause::Fault => "faulted",
            Cause::StackOverflow => "overflowed the stack",
            Cause::Hang => "hung",
            Cause::Misuse | Cause::Skipped => "failed",
        };
        write!(self.out, "{:<24} {cause}", self.name)?;
        match (failure.location, failure.pc) {
            (Some((file, line)), _) => write!(self.out, " at {file}:{line}")?,
            (None, Some(pc)) => write!(self.out, " at {pc:#x}")?,
            (None, None) => {}
        }
        writeln!(self.out, ": {}", failure.message)
    }

    fn write(&mut self, record: &Record<'_>) -> fmt::Result {
        if !matches!(
            record,
            Record::Samples { .. } | Record::Repeated { .. } | Record::Totals { .. }
        ) {
            self.close_series()?;
        }
        match record {
            Record::Hello(hello) => {
                let note = if hello.emulated { " (emulated)" } else { "" };
                let (name, event, value) = ("benchmark", "event", "least");
                writeln!(self.out, "{name:<24} {event:<22} {value:>12}{note}")
            }
            Record::Begin { name, .. } => {
                self.name.clear();
                self.peaks.clear();
                self.name.write_str(name)
            }
            Record::Series(series) => {
                self.open = Some((*series, [u64::MAX; 3]));
                self.greatest = 0;
                Ok(())
            }
            Record::Samples { role, values } => {
                for &value in values {
                    self.note(*role, value);
                }
                Ok(())
            }
            Record::Repeated { role, value, .. } => {
                self.note(*role, *value);
                Ok(())
            }
            Record::Used { resource, amount } => {
                let event = Named::Resource(*resource);
                self.last_greatest = amount.ok();
                self.overhead = 0;
                self.last_event = amount.ok().map(|_| event);
                self.note_peak(amount.unwrap_or(0));
                let reason = amount.err().map(Reason::from_code);
                self.row(
                    event.name(),
                    Reading::new(amount.unwrap_or(0), reason),
                    None,
                    false,
                )
            }
            &Record::First { reading, .. }
                if self
                    .last_greatest
                    .is_some_and(|greatest| reading > greatest) =>
            {
                self.note_peak(reading);
                let net = reading.saturating_sub(self.overhead);
                writeln!(self.out, "{:<24} first call: {net}", self.name)
            }
            Record::Throttled => writeln!(
                self.out,
                "{:<24} the board lowered its clock meanwhile",
                self.name
            ),
            Record::Stopped(EarlyStop::CutShort) => {
                // The calls that were not made may take more.
                self.peaks.clear();
                writeln!(
                    self.out,
                    "{:<24} cut short: more calls would take too long",
                    self.name
                )
            }
            Record::Input(place) => writeln!(
                self.out,
                "{:<24} at input number {}",
                self.name,
                place.saturating_add(1)
            ),
            &Record::Totals {
                least, greatest, ..
            } => {
                for (role, value) in [
                    (Role::Empty, 0),
                    (Role::Body, least),
                    (Role::Body, greatest),
                ] {
                    self.note(role, value);
                }
                Ok(())
            }
            Record::Company => writeln!(
                self.out,
                "{:<24} ran beside another core, with which it contends only on real hardware",
                self.name
            ),
            Record::Failed(failure) if failure.cause == Cause::Skipped => {
                writeln!(self.out, "{:<24} skipped: {}", self.name, failure.message)
            }
            Record::Failed(failure) => self.failure(failure),
            Record::Done => writeln!(self.out, "done"),
            Record::Costliest(input) => {
                writeln!(self.out, "{:<24} costs most for {input}", self.name)
            }
            Record::Limits(limits) => self.check(limits),
            Record::Addresses { .. }
            | Record::First { .. }
            | Record::Stopped(EarlyStop::Repeats { .. })
            | Record::Secrets { .. }
            | Record::Paused
            | Record::Clock(_)
            | Record::Wrap(_)
            | Record::Outlook(_)
            | Record::Unsampled(_)
            | Record::End { .. } => Ok(()),
        }
    }
}

impl<W: Write> Report for Text<W> {
    fn send(&mut self, record: &Record<'_>) {
        // There is nowhere else to say that the console failed.
        let _ = self.write(record);
    }

    fn has_broken_a_limit(&self) -> bool {
        self.has_broken_a_limit
    }
}
