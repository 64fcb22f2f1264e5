//! One pass of events that share registers.
//!
//! The search tries each event's choices in turn, while a matching keeps every event seated. Each
//! dead end says which events caused it, and the search jumps back over all others, so events that
//! have nothing to do with each other never multiply its work.

use super::{Choice, Conflict, CounterSet, MAX_EVENTS, Slot, matching, members};

type Choices<'a> = &'a dyn Fn(usize, u8) -> Option<Option<Choice>>;

pub(super) struct Problem<'a> {
    choices: Choices<'a>,
    available: CounterSet,
    events: u64,
    /// The events that have a claim or a second choice.
    sharers: u64,
    /// The events that also take the counter above their own.
    wide: u64,
    /// For each event, the counters of all its choices.
    reach: [CounterSet; MAX_EVENTS],
}

impl<'a> Problem<'a> {
    pub(super) fn new(choices: Choices<'a>, count: usize, available: CounterSet) -> Self {
        let mut problem = Self {
            choices,
            available,
            events: 0,
            sharers: 0,
            wide: 0,
            reach: [CounterSet::NONE; MAX_EVENTS],
        };
        for event in (0..count).filter(|&event| choices(event, 0).is_some()) {
            problem.events |= 1 << event;
            let is_wide = problem.choices(event).all(|(_, choice)| choice.blocks_next);
            problem.wide |= u64::from(is_wide) << event;
            for (number, choice) in problem.choices(event) {
                problem.reach[event] = problem.reach[event] | (choice.counters & available);
                if number > 0 || choice.claims.iter().any(Option::is_some) {
                    problem.sharers |= 1 << event;
                }
            }
        }
        problem
    }

    /// The events that need a counter.
    pub(super) fn events(&self) -> u64 {
        self.events
    }

    pub(super) fn sharers(&self) -> u64 {
        self.sharers
    }

    pub(super) fn reach(&self, event: usize) -> CounterSet {
        self.reach[event]
    }

    fn choices(&self, event: usize) -> impl Iterator<Item = (u8, Choice)> + use<'a> {
        let choices = self.choices;
        (0..=u8::MAX).map_while(move |number| Some((number, choices(event, number)??)))
    }

    /// Places just these events in pass 0, and unseats all others.
    pub(super) fn place(&self, events: u64, slots: &mut [Slot]) -> Result<(), Conflict> {
        if events & self.wide != 0 && !self.has_room_for(events) {
            return Err(Conflict { events });
        }
        slots.fill(matching::UNSEATED);
        let mut search = Search {
            problem: self,
            wants: self.reach,
            slots,
            full: 0,
        };
        for event in members(events) {
            search.reseat(event, self.reach[event])?;
        }
        search.decide(None, events & self.sharers)
    }

    /// Whether the events reach as many counters as they take.
    fn has_room_for(&self, events: u64) -> bool {
        let reached = members(events).fold(0, |reached, event| {
            let own = self.reach[event].0;
            reached | own | own << (self.wide >> event & 1)
        });
        events.count_ones() + (events & self.wide).count_ones() <= reached.count_ones()
    }

    /// Drops each event without which the rest still collide.
    pub(super) fn shrink(&self, mut conflict: Conflict, scratch: &mut [Slot]) -> Conflict {
        for event in conflict.places() {
            if let Err(smaller) = self.place(conflict.events & !(1 << event), scratch) {
                conflict = smaller;
            }
        }
        conflict
    }
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    /// The counters of a decided event's choice; the reach of any other.
    wants: [CounterSet; MAX_EVENTS],
    slots: &'a mut [Slot],
    full: u64,
}

/// The choices made so far, the latest first. Each lives in a frame of the search.
struct Decided<'a> {
    event: usize,
    choice: &'a Choice,
    earlier: Option<&'a Self>,
}

impl Decided<'_> {
    /// Checks the latest choice's claims against the earlier ones. It blames the earliest clash, so that the
    /// search jumps back as far as it can.
    fn check_claims(&self) -> Result<(), Conflict> {
        let earlier = core::iter::successors(self.earlier, |other| other.earlier);
        let clashes = earlier.filter(|other| other.choice.clashes_with(self.choice));
        clashes.last().map_or(Ok(()), |other| {
            let events = 1 << self.event | 1 << other.event;
            Err(Conflict { events })
        })
    }
}

impl Search<'_> {
    fn decide(&mut self, earlier: Option<&Decided<'_>>, open: u64) -> Result<(), Conflict> {
        let mut wide_first = members(open & self.problem.wide).chain(members(open));
        let Some(event) = wide_first.next() else {
            return Ok(());
        };
        let bit = 1 << event;
        let mut blame = bit;
        for (number, choice) in self.problem.choices(event) {
            self.slots[event].choice = number;
            let decided = Decided {
                event,
                choice: &choice,
                earlier,
            };
            let outcome = decided
                .check_claims()
                .and_then(|()| self.reseat(event, choice.counters & self.problem.available))
                .and_then(|()| self.decide(Some(&decided), open & !bit));
            match outcome {
                Ok(()) => return Ok(()),
                Err(conflict) if conflict.events & bit == 0 => {
                    blame = conflict.events;
                    break;
                }
                Err(conflict) => blame |= conflict.events,
            }
        }
        self.reseat(event, self.problem.reach[event])?;
        Err(Conflict { events: blame })
    }

    fn reseat(&mut self, event: usize, wanted: CounterSet) -> Result<(), Conflict> {
        self.wants[event] = wanted;
        let counter = &mut self.slots[event].counter;
        if wanted.contains(*counter) {
            return Ok(());
        }
        self.full &= !CounterSet::only(*counter).0;
        *counter = matching::UNSEATED.counter;
        matching::seat(
            &|event| self.wants[event],
            self.slots,
            event,
            &mut self.full,
        )
    }
}
