//! The counter facility.
//!
//! Counters are never written. Each event has a tally, to which every window adds the difference
//! between two readings. Both are taken with the sets stopped, so reading costs the window nothing.

use super::blocks::{CounterInfo, alert, counter_controls};
use super::{Gate, Machine};
use crate::event::CounterSet;
use crate::event::s390x::{Counter, PLACES, Set};
use crate::pmu::Reason;

/// The sets that LCCTL switches. The MT-diagnostic set follows multithreading instead.
const SWITCHED: u16 =
    Set::Basic.mask() | Set::ProblemState.mask() | Set::Crypto.mask() | Set::Extended.mask();

/// The most counters in a set.
const SET_SIZE: usize = 160;

/// The controls that were in force before.
#[derive(Clone, Copy, Default)]
pub struct Saved {
    enabled: u16,
    active: u16,
    alerts: bool,
}

#[derive(Clone, Copy)]
struct EventTotal {
    counter: Counter,
    /// The counter's value when the window opened.
    opened: u64,
    total: Result<u64, Reason>,
}

pub(super) struct Counting<M> {
    machine: M,
    has_stcctm: bool,
    enabled: u16,
    /// For each of `Set::ALL`, the places of `tallies` that hold one of its counters.
    programmed: [CounterSet; Set::ALL.len()],
    /// The places that the open window counts.
    running: CounterSet,
    tallies: [EventTotal; PLACES as usize],
    pub(super) gate: Gate,
}

impl<M: Machine> Counting<M> {
    pub(super) fn new(machine: M, has_stcctm: bool) -> Self {
        let unused = EventTotal {
            counter: Counter::CYCLES,
            opened: 0,
            total: Ok(0),
        };
        Self {
            machine,
            has_stcctm,
            enabled: 0,
            programmed: Default::default(),
            running: CounterSet::NONE,
            tallies: [unused; PLACES as usize],
            gate: Gate::default(),
        }
    }

    pub(super) fn info(&self) -> CounterInfo {
        self.machine.qctri().into()
    }

    /// Stops the sets, but leaves them enabled: a disabled set loses its counts.
    pub(super) fn save(&mut self) -> Saved {
        let info = self.info();
        self.enabled = info.enabled & SWITCHED;
        self.programmed = Default::default();
        self.machine.lcctl(counter_controls(self.enabled, 0));
        Saved {
            enabled: self.enabled,
            active: info.active & SWITCHED,
            // Alerts stay pending until `settle` takes them, so no handler is needed.
            alerts: self.machine.allow_alerts(false),
        }
    }

    pub(super) fn restore(&mut self, saved: &Saved) {
        // One set that is no longer authorised would have the whole word refused.
        let allowed = self.info().authorised;
        let controls = counter_controls(saved.enabled & allowed, saved.active & allowed);
        self.machine.lcctl(controls);
        self.machine.allow_alerts(saved.alerts);
    }

    pub(super) fn program(&mut self, counter: Counter, place: u8) -> Result<(), Reason> {
        let (info, mask) = (self.info(), counter.set().mask());
        if info.authorised & mask == 0 {
            return Err(Reason::S390X_SET_NOT_AUTHORISED);
        }
        if mask & SWITCHED != 0 {
            let enabled = self.enabled & info.authorised | mask;
            if self.machine.lcctl(counter_controls(enabled, 0)) != 0 {
                return Err(Reason::S390X_SET_REFUSED);
            }
            self.enabled = enabled;
        } else if info.enabled & info.active & mask == 0 {
            return Err(Reason::S390X_NO_MULTITHREADING);
        }
        let tally = self.tallies.get_mut(usize::from(place));
        let tally = tally.ok_or(Reason::NO_SUCH_COUNTER)?;
        tally.counter = counter;
        tally.total = Ok(0);
        for (set, members) in Set::ALL.into_iter().zip(&mut self.programmed) {
            members.0 = members.0 & !(1 << place) | u64::from(set == counter.set()) << place;
        }
        Ok(())
    }

    pub(super) fn reset(&mut self, places: CounterSet) {
        for place in each_of(places) {
            self.tallies[place].total = Ok(0);
        }
    }

    pub(super) fn read(&self, place: u8) -> Result<u64, Reason> {
        let tally = self.tallies.get(usize::from(place));
        tally.ok_or(Reason::NO_SUCH_COUNTER)?.total
    }

    /// Readies the gate, and notes where the counters stand.
    #[inline(never)]
    pub(super) fn prepare(&mut self, places: CounterSet) {
        // Discard the pending alerts, since a loss before the window does not affect it.
        self.machine.take_alerts();
        self.running = places;
        let info = self.info();
        let mut wanted = 0;
        for (set, members) in Set::ALL.into_iter().zip(self.programmed) {
            wanted |= set.mask() * u16::from(!(members & places).is_empty());
        }
        let enabled = self.enabled & info.authorised;
        self.gate.run = counter_controls(enabled, enabled & wanted);
        self.gate.pause = counter_controls(enabled, 0);
        self.machine.lcctl(self.gate.pause);
        self.visit(|tally, value| match value {
            Some(value) => tally.opened = value,
            None => tally.total = Err(unreadable(tally.counter, info)),
        });
    }

    /// Adds the closed window to the tallies, unless something spoilt it.
    #[inline(never)]
    pub(super) fn settle(&mut self) {
        let seen = CounterInfo::from(self.gate.seen);
        // A closing LCCTL that names a withdrawn set is refused, and the other sets run on.
        let overran = self.gate.pause & !counter_controls(seen.authorised, 0) != 0;
        if overran {
            let allowed = self.enabled & seen.authorised;
            self.machine.lcctl(counter_controls(allowed, 0));
        }
        let alerts = self.machine.take_alerts();
        self.visit(|tally, value| {
            let set = tally.counter.set();
            let lost = match set {
                Set::MtDiagnostic => alert::MT_COUNTS_LOST,
                _ => alert::COUNTS_LOST,
            };
            tally.total = tally.total.and_then(|total| {
                let value = value.ok_or(unreadable(tally.counter, seen))?;
                let counted = value.wrapping_sub(tally.opened);
                if overran {
                    Err(Reason::S390X_SET_REFUSED)
                } else if alerts & lost != 0 {
                    Err(Reason::S390X_COUNTS_LOST)
                } else if seen.active & set.mask() == 0 || counted > i64::MAX as u64 {
                    // A counter that went backwards was cleared.
                    Err(Reason::REPROGRAMMED)
                } else {
                    total.checked_add(counted).ok_or(Reason::OVERFLOW)
                }
            });
        });
    }

    /// Reads the running counters: several of one set with STCCTM, any other with ECCTR.
    fn visit(&mut self, mut each: impl FnMut(&mut EventTotal, Option<u64>)) {
        let mut buffer = [0; SET_SIZE];
        for (set, members) in Set::ALL.into_iter().zip(self.programmed) {
            let members = members & self.running;
            let indices = each_of(members).map(|place| self.tallies[place].counter.index());
            let values = &mut buffer[..=indices.max().unwrap_or(0)];
            // A short store does not say how far it came, so ECCTR decides for each counter.
            let several = members.0.count_ones() > 1;
            let stored = self.has_stcctm && several && self.store(set, values) == 0;
            for place in each_of(members) {
                let tally = &mut self.tallies[place];
                let (value, code) = if stored {
                    (values[tally.counter.index()], 0)
                } else {
                    self.machine.ecctr(tally.counter.number())
                };
                each(tally, (code == 0).then_some(value));
            }
        }
    }

    fn store(&self, set: Set, values: &mut [u64]) -> u8 {
        match set {
            Set::Extended => self.machine.stcctm::<0>(values),
            Set::Basic => self.machine.stcctm::<1>(values),
            Set::ProblemState => self.machine.stcctm::<2>(values),
            Set::Crypto => self.machine.stcctm::<3>(values),
            Set::MtDiagnostic => self.machine.stcctm::<5>(values),
        }
    }
}

/// Why the machine would not give a counter's value.
fn unreadable(counter: Counter, info: CounterInfo) -> Reason {
    if info.authorised & counter.set().mask() == 0 {
        Reason::S390X_SET_NOT_AUTHORISED
    } else {
        Reason::S390X_COUNTER_UNAVAILABLE
    }
}

/// The places in a set, in one step for each, because the MT-diagnostic counters count these steps too.
fn each_of(CounterSet(mut places): CounterSet) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let place = places.trailing_zeros() as usize;
        places &= places.wrapping_sub(1);
        (place < PLACES.into()).then_some(place)
    })
}
