//! The totals of regions, as records.

use super::Report;
use super::harness::{BenchmarkName, send_hello, unfinished};
use super::wire::{self, Cause, Record};
use crate::event::Event;
use crate::pmu::regions::MISSED;
use crate::pmu::{Backend, Reason, Region, Regions};

impl<const EVENTS: usize, const NAMES: usize, B: Backend, const OPEN: usize>
    Regions<EVENTS, NAMES, B, OPEN>
{
    /// Sends each region as a benchmark, so that `cargo barebench capture` gives it a table, a baseline and
    /// limits.
    ///
    /// It sends nothing if counting has never been started. A [missed](Self::missed) call fails the capture.
    pub fn report(&self, mut report: impl Report) {
        let Some((pmu, events)) = self.set_up() else {
            return;
        };
        send_hello(0, pmu, &mut report);
        for (index, region) in (0..).zip(self.iter()) {
            send_name(index, region.name, &mut report);
            send_totals(&region, &events, &mut report);
        }
        if self.missed() {
            report.send(&unfinished(Cause::Misuse, MISSED));
        }
        report.send(&Record::Done);
    }
}

/// Sends the record that begins a region. Never inlined, like `send_totals`, so that a kernel's small stack
/// holds one record at a time.
#[inline(never)]
fn send_name(index: u32, name: &str, report: &mut impl Report) {
    report.send(&Record::Begin {
        index,
        name: &BenchmarkName::new(name, None).text,
    });
}

#[inline(never)]
fn send_totals<const EVENTS: usize>(
    region: &Region<EVENTS>,
    events: &[Event],
    report: &mut impl Report,
) {
    for (place, &event) in events.iter().enumerate().take(EVENTS) {
        let mut record = Record::Series(wire::Series {
            event: event.into(),
            position: place as u8,
            pass: 0,
            reason: region.totals[place].reason().map(Reason::code),
            batch: 1,
            step: 1,
            yardstick: 0,
            disturbed: false,
        });
        report.send(&record);
        let readings = [
            region.totals[place],
            region.least[place],
            region.greatest[place],
        ];
        if let [Ok(total), Ok(least), Ok(greatest)] = readings.map(|reading| reading.value()) {
            record = Record::Totals {
                calls: region.calls,
                total,
                least,
                greatest,
            };
            report.send(&record);
        }
    }
    report.send(&Record::End {
        bytes: None,
        items: None,
        body: 0,
        empty: 0,
        traced: 0,
    });
}
