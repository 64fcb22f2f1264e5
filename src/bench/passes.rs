//! From the events asked for to passes over the counters, and on to records.

use super::Report;
use super::arch::YARDSTICK;
use super::job::{InputSource, Job, MOST_EVENTS, Misuse, Peak};
use super::noise::Patience;
use super::pace::SamplingPlan;
use super::sampler::{self, Settings};
use super::samples::{EventLine, Samples};
use super::wire::{self, EarlyStop, MAX_NAME_BYTES, MAX_SAMPLES_PER_RECORD, Record, Role};
use crate::event::{Event, Generic, What};
use crate::plan::{self, Slot};
use crate::pmu::{Backend, Pmu, Reason};
use core::fmt::Write;
use heapless::{String, Vec};

/// What to count when nobody says: never an emulator's cycles.
pub(super) fn default_events<B: Backend>(pmu: &Pmu<B>) -> &'static [Event] {
    const fn after_cycles(second: Generic) -> [Event; 2] {
        [
            Event::new(What::Generic(Generic::Cycles)),
            Event::new(What::Generic(second)),
        ]
    }
    let events = match pmu.admit(Generic::Instructions).1 {
        Some(Reason::NO_PMU) => &const { after_cycles(Generic::Ticks) },
        _ => &const { after_cycles(Generic::Instructions) },
    };
    let has_cycles = pmu.admit(Generic::Cycles).0.is_some() || YARDSTICK.is_some();
    if pmu.health().emulated || !has_cycles {
        &events[1..]
    } else if B::COUNTS_ONLY_CYCLES_FREELY {
        &events[..1]
    } else {
        events
    }
}

/// Like [`Pmu::admit`], but a real timer's ticks stand in for cycles, for the host to convert.
fn admit<B: Backend>(pmu: &Pmu<B>, event: Event) -> (Option<B::Event>, Option<Reason>) {
    if pmu.health().trouble[0] == Some(Reason::TIMER_STOPPED) {
        return (None, Some(Reason::TIMER_STOPPED));
    }
    let admitted = pmu.admit(event);
    let can_estimate = !pmu.health().emulated && YARDSTICK.is_some();
    if admitted.1 != Some(Reason::NO_CYCLE_COUNTER) || !can_estimate {
        return admitted;
    }
    let what = What::Generic(Generic::Ticks);
    match pmu.admit(Event { what, ..event }) {
        (Some(ticks), _) => (Some(ticks), Some(Reason::ESTIMATED_CYCLES)),
        refused => refused,
    }
}

/// Where each event is counted.
struct Seating<E> {
    events: [Option<E>; MOST_EVENTS],
    reasons: [Option<Reason>; MOST_EVENTS],
    slots: [Slot; MOST_EVENTS],
    /// The event that counts an emulator's instructions.
    pacer: Option<usize>,
}

impl<E: plan::Demand + Copy> Seating<E> {
    /// Gives each event a counter and a pass, and gives the number of passes. Never inlined, so that its work
    /// has left the stack before a body runs.
    #[inline(never)]
    fn seat<B: Backend<Event = E>>(
        &mut self,
        pmu: &Pmu<B>,
        asked: &[Event],
        is_traced: bool,
    ) -> Result<u8, Misuse> {
        let instructions = Event::from(Generic::Instructions);
        // A tracer's figures may be all that is wanted. Then instructions are counted too, and not sent.
        let unasked = (is_traced && !asked.contains(&instructions)).then_some(&instructions);
        let mut count = 0;
        for &event in asked.iter().chain(unasked).take(MOST_EVENTS) {
            (self.events[count], self.reasons[count]) = admit(pmu, event);
            if event == instructions && pmu.health().emulated {
                self.pacer.get_or_insert(count);
            }
            count += 1;
        }
        let passes = plan::fewest_passes(
            &self.events[..count],
            pmu.available(),
            &mut self.slots[..count],
        )
        .map_err(|_| "one of its events needs registers that this PMU lacks: drop that event")?;
        Ok(passes.max(is_traced.into()))
    }
}

/// Counts every event, in as few passes as the counters allow, and sends a series for each. Gives the number
/// of samples. Never inlined, so that its frame has left the stack by the time that stack use is measured.
#[inline(never)]
pub(super) fn count<B: Backend>(
    pmu: &mut Pmu<B>,
    asked: &[Event],
    job: &mut Job<'_, '_, '_>,
    (plan, patience): (&SamplingPlan, &Patience),
    buffer: &mut [u64],
    report: &mut dyn Report,
) -> Result<u32, Misuse> {
    let mut seating = Seating {
        events: [None; _],
        reasons: [None; _],
        slots: [Slot::default(); _],
        pacer: None,
    };
    let passes = seating.seat(pmu, asked, plan.is_traced)?;
    let Seating {
        events,
        reasons,
        slots,
        pacer,
    } = &seating;
    let mut taken = 0;
    for pass in 0..passes {
        let mut lines = Vec::<_, MOST_EVENTS>::new();
        for (position, &slot) in slots.iter().enumerate() {
            if let Some(event) = events[position].filter(|_| slot.pass == pass) {
                // The push cannot fail, because `lines` has room for every event.
                _ = lines.push(EventLine {
                    position: position as u8,
                    event,
                    slot,
                    reason: reasons[position],
                    peak: Peak::default(),
                    first: 0,
                    sets_the_pace: *pacer == Some(position),
                });
            }
        }
        let (source, streamed) = (job.source, plan.streamed);
        let mut send = |lines: &[EventLine<B::Event>], samples: &Samples<'_>| {
            for (row, line) in lines.iter().enumerate() {
                let position = usize::from(line.position);
                let Some(event) = asked.get(position) else {
                    continue;
                };
                send_series(
                    report,
                    (position, event),
                    line.reason,
                    Some((pass, samples)),
                );
                for (role, values) in samples.of(row, line) {
                    send_samples(report, role, values, streamed);
                }
                if line.has_value() {
                    send_first(report, line.first, samples.single_overhead.into());
                    send_input(report, source, line.peak.sample);
                }
            }
        };
        let settings = Settings {
            plan,
            patience,
            passes,
            is_shown: plan.is_traced && pass == 0,
        };
        let samples = sampler::take(pmu, &mut lines, &settings, buffer, job, &mut send)?;
        send(&lines, &samples);
        if let Some(stop) = samples.stop {
            send_stop(report, stop);
        }
        taken = taken.max(samples.total());
    }
    for position in (0..asked.len()).filter(|&position| events[position].is_none()) {
        send_series(
            report,
            (position, &asked[position]),
            reasons[position],
            None,
        );
    }
    Ok(taken)
}

/// Sends the record that opens an event's series. Never inlined, like `send_samples`, so that only one record
/// is on the stack at a time.
#[inline(never)]
fn send_series(
    report: &mut dyn Report,
    (position, event): (usize, &Event),
    reason: Option<Reason>,
    counted: Option<(u8, &Samples<'_>)>,
) {
    let samples = counted.map(|(_, samples)| samples);
    let estimated = samples.filter(|_| reason == Some(Reason::ESTIMATED_CYCLES));
    report.send(&Record::Series(wire::Series {
        event: (*event).into(),
        position: position as u8,
        pass: counted.map_or(0, |(pass, _)| pass),
        reason: reason.map(Reason::code),
        batch: samples.map_or(1, |samples| samples.batch),
        step: samples.map_or(1, |samples| samples.step),
        yardstick: estimated.map_or(0, |samples| samples.yardstick_adds),
        disturbed: samples.is_some_and(|samples| samples.disturbed),
    }));
}

#[inline(never)]
fn send_samples(report: &mut dyn Report, role: Role, all: &[u64], streamed: bool) {
    if let &[value, ..] = all
        && streamed
        && all.iter().all(|&other| other == value)
    {
        let count = all.len() as u32;
        return report.send(&Record::Repeated { role, value, count });
    }
    for some in all.chunks(MAX_SAMPLES_PER_RECORD) {
        let values = Vec::new();
        let mut record = Record::Samples { role, values };
        if let Record::Samples { values, .. } = &mut record {
            _ = values.extend_from_slice(some);
        }
        report.send(&record);
    }
}

#[inline(never)]
fn send_first(report: &mut dyn Report, reading: u64, overhead: u64) {
    report.send(&Record::First { reading, overhead });
}

#[inline(never)]
fn send_stop(report: &mut dyn Report, stop: EarlyStop) {
    report.send(&Record::Stopped(stop));
}

/// Names the input of a sample, if that is from a sweep. One whose text is too long goes by its place.
#[inline(never)]
pub(super) fn send_input(report: &mut dyn Report, source: InputSource<'_>, sample: u32) {
    if let InputSource::Sweep { name, .. } = source {
        let (place, mut text) = (source.seed(sample) as u32, String::<MAX_NAME_BYTES>::new());
        if name(place, &mut text).is_err() {
            text.clear();
            _ = write!(text, "number {}", place + 1);
        }
        report.send(&Record::Costliest(&text));
    }
}
