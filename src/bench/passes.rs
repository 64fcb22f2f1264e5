//! From the events asked for to passes over the counters, and on to records.

use super::Report;
use super::bencher::{Job, Misuse};
use super::sampler::{Line, Sampler, Settings};
use super::wire::{self, MAX_EVENTS, MAX_SAMPLES_PER_RECORD, Record};
use crate::event::{Event, Generic, What};
use crate::plan::{self, Slot};
use crate::pmu::{Backend, Pmu, Programmed, Reason, cpu};
use heapless::Vec;

/// What to count when nobody says: never an emulator's cycles.
pub(super) fn default_events<B: Backend>(pmu: &Pmu<B>) -> Vec<Event, 2> {
    let counts = |generic: Generic| pmu.admit(generic).0.is_some();
    let mut events = Vec::new();
    if !pmu.health().emulated && (counts(Generic::Cycles) || cpu::YARDSTICK.is_some()) {
        events.extend([Generic::Cycles.into()]);
    }
    let only_ticks = pmu.admit(Generic::Instructions).1 == Some(Reason::NO_PMU);
    events.extend([Event::from(if only_ticks {
        Generic::Ticks
    } else {
        Generic::Instructions
    })]);
    events
}

/// Like [`Pmu::admit`], but a real timer's ticks stand in for cycles, for the host to convert.
fn admit<B: Backend>(pmu: &Pmu<B>, event: Event) -> (Option<B::Event>, Option<Reason>) {
    if pmu.health().trouble[0] == Some(Reason::TIMER_STOPPED) {
        return (None, Some(Reason::TIMER_STOPPED));
    }
    let admitted = pmu.admit(event);
    let can_estimate = !pmu.health().emulated && cpu::YARDSTICK.is_some();
    if admitted.1 != Some(Reason::NO_CYCLE_COUNTER) || !can_estimate {
        return admitted;
    }
    let what = What::Generic(Generic::Ticks);
    match pmu.admit(Event { what, ..event }) {
        (Some(ticks), _) => (Some(ticks), Some(Reason::ESTIMATED_CYCLES)),
        refused => refused,
    }
}

/// Counts every event, in as few passes as the counters allow, and sends a series for each.
pub(super) fn count<B: Backend>(
    pmu: &mut Pmu<B>,
    asked: &[Event],
    job: &mut Job<'_, '_, '_>,
    settings: Settings<'_>,
    buffer: &mut [u64],
    report: &mut dyn Report,
) -> Result<(), Misuse> {
    let (mut events, mut reasons): (Vec<_, MAX_EVENTS>, Vec<_, MAX_EVENTS>) = asked
        .iter()
        .map(|&event| match settings.evict {
            Some(Err(reason)) => (None, Some(reason)),
            _ => admit(pmu, event),
        })
        .unzip();
    let slots = &mut [Slot::default(); MAX_EVENTS][..asked.len()];
    let passes = plan::fewest_passes(&events, pmu.available(), slots)
        .map_err(|_| "one of its events needs registers that this PMU lacks: drop that event")?;
    let series = |position: usize, pass, reason: Option<Reason>| wire::Series {
        event: asked[position].into(),
        position: position as u8,
        pass,
        reason: reason.map(Reason::code),
        batch: 1,
        step: 1,
        yardstick: 0,
        disturbed: false,
    };

    for pass in 0..passes {
        let mut programmed = Programmed::new(pmu);
        let mut lines = Vec::<_, MAX_EVENTS>::new();
        for (position, &slot) in slots.iter().enumerate() {
            if let Some(event) = events[position].filter(|_| slot.pass == pass) {
                match programmed.add(&event, slot) {
                    Ok(()) => lines.extend([Line::new(position, event, slot, reasons[position])]),
                    Err(reason) => (events[position], reasons[position]) = (None, Some(reason)),
                }
            }
        }
        if lines.is_empty() {
            continue;
        }
        let samples = Sampler::new(programmed, &mut lines, settings, buffer)?.run(job);
        for (row, line) in lines.iter().enumerate() {
            let estimated = line.reason == Some(Reason::ESTIMATED_CYCLES);
            report.send(&Record::Series(wire::Series {
                batch: samples.batch,
                step: samples.step,
                disturbed: samples.disturbed,
                yardstick: if estimated { samples.yardstick_adds } else { 0 },
                ..series(line.position, pass, line.reason)
            }));
            for (role, values) in samples.of(row, line.reason) {
                for values in values.chunks(MAX_SAMPLES_PER_RECORD) {
                    let values = values.iter().copied().collect();
                    report.send(&Record::Samples { role, values });
                }
            }
        }
    }
    for position in (0..asked.len()).filter(|&position| events[position].is_none()) {
        report.send(&Record::Series(series(position, 0, reasons[position])));
    }
    Ok(())
}
