//! Which counter, in which pass. Nothing here knows a register's layout.

use crate::event::CounterSet;

/// The most events in one plan.
pub const MAX_EVENTS: usize = 64;

/// A value that an event needs in a register that other events may want too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The register, by any number that is unique on its PMU.
    pub register: u32,
    /// Events share the register only if they need the same value in it.
    pub value: u64,
}

/// One way to count an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// It takes one of these counters.
    pub counters: CounterSet,
    /// It needs all of these registers.
    pub claims: [Option<Claim>; 3],
}

impl Choice {
    /// A way that needs a counter and no shared register.
    pub const fn on(counters: CounterSet) -> Self {
        Self {
            counters,
            claims: [None; 3],
        }
    }
}

/// What an event needs of a PMU.
pub trait Demand {
    /// Whether any event of this type has a claim or a second choice. If not, the search over
    /// shared registers is not linked.
    const SHARES_REGISTERS: bool = false;

    /// The ways to count the event, numbered from 0 with no gap.
    fn choice(&self, number: u8) -> Option<Choice>;
}

/// Where an event is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    /// The pass, from 0.
    pub pass: u8,
    /// The counter.
    pub counter: u8,
    /// The number of the [`Choice`] taken.
    pub choice: u8,
}

/// Events that cannot be counted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Their places among the events asked for, one bit each.
    pub events: u64,
}

/// Places all of `events` in one pass. An entry that is `None` needs no counter.
pub fn one_pass<D: Demand>(
    events: &[Option<D>],
    available: CounterSet,
    slots: &mut [Slot],
) -> Result<(), Conflict> {
    match fewest_passes(events, available, slots)? {
        0 | 1 => Ok(()),
        _ => Err(Conflict {
            events: CounterSet::first(events.len() as u8).0,
        }),
    }
}

/// Places `events` in as few passes as it can, and gives their number.
pub fn fewest_passes<D: Demand>(
    events: &[Option<D>],
    available: CounterSet,
    slots: &mut [Slot],
) -> Result<u8, Conflict> {
    let mut used = [0u8; 64];
    for (place, (event, slot)) in events.iter().zip(slots).enumerate() {
        let Some(choice) = event.as_ref().and_then(|event| event.choice(0)) else {
            continue;
        };
        slot.counter = (choice.counters & available)
            .iter()
            .min_by_key(|&counter| used[usize::from(counter)])
            .ok_or(Conflict { events: 1 << place })?;
        slot.pass = used[usize::from(slot.counter)];
        used[usize::from(slot.counter)] += 1;
    }
    Ok(used.into_iter().max().unwrap_or(0))
}

impl core::fmt::Display for Conflict {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "events {:#b} do not fit in one pass", self.events)
    }
}

impl core::error::Error for Conflict {}
