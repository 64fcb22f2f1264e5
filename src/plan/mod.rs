//! Which counter, in which pass. Nothing here knows a register's layout.
//!
//! Seating events on counters is bipartite matching, which is exact and fast for any number of
//! passes. Registers that events share make the problem hard in general. They are searched
//! exhaustively within a pass, and repaired heuristically across passes.

mod conflict;
mod counter_set;
mod matching;
mod pinned;
mod repair;
mod sharing;

pub use conflict::Conflict;
pub use counter_set::CounterSet;
pub(crate) use pinned::pinned_first;
use sharing::Problem;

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
    /// The event takes one of these counters.
    pub counters: CounterSet,
    /// The event needs all of these registers.
    pub claims: [Option<Claim>; 3],
    /// The claims keep every other event off the counter above this event's own. The claims alone make a plan
    /// right; this flag spares the search from finding that out again and again.
    pub blocks_next: bool,
}

impl Choice {
    /// A way that needs a counter and no shared register.
    pub const fn on(counters: CounterSet) -> Self {
        Self {
            counters,
            // Not `[None; 3]`, which stays a loop when optimising for size.
            claims: [None, None, None],
            blocks_next: false,
        }
    }

    fn clashes_with(&self, other: &Self) -> bool {
        self.claims.iter().flatten().any(|own| {
            let mut theirs = other.claims.iter().flatten();
            theirs.any(|claim| claim.register == own.register && claim.value != own.value)
        })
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

/// Places all of `events` in one pass if that can be done, whatever their order.
///
/// `slots` gets one entry for each event. An event that is `None` needs no counter, and its slot
/// names none. The error holds no event that could be left out of it.
#[inline]
pub fn one_pass<D: Demand>(
    events: &[Option<D>],
    available: CounterSet,
    slots: &mut [Slot],
) -> Result<(), Conflict> {
    let slots = cleared(slots, events.len())?;
    if D::SHARES_REGISTERS {
        let choice = |event, number| choice_of(events, event, number);
        let problem = Problem::new(&choice, events.len(), available);
        let placed = problem.place(problem.events(), slots);
        placed.map_err(|conflict| problem.shrink(conflict, slots))
    } else {
        matching::one_pass(
            &|event| sole_choice(events, event) & available,
            present(events),
            slots,
        )
    }
}

/// Places `events` in the fewest passes, and gives their number.
///
/// Only events that share registers can make it more than the least, and never when one pass
/// would do. The error holds an event that no counter can take.
#[inline(never)]
pub fn fewest_passes<D: Demand>(
    events: &[Option<D>],
    available: CounterSet,
    slots: &mut [Slot],
) -> Result<u8, Conflict> {
    let slots = cleared(slots, events.len())?;
    if D::SHARES_REGISTERS {
        let choice = |event, number| choice_of(events, event, number);
        repair::fewest_passes(&Problem::new(&choice, events.len(), available), slots)
    } else {
        let wants = |event| sole_choice(events, event) & available;
        matching::fewest_passes(&wants, present(events), slots)
    }
}

#[inline(always)]
fn cleared(slots: &mut [Slot], count: usize) -> Result<&mut [Slot], Conflict> {
    let slots = slots.get_mut(..count).filter(|_| count <= MAX_EVENTS);
    let slots = slots.ok_or(Conflict { events: u64::MAX })?;
    slots.fill(matching::UNSEATED);
    Ok(slots)
}

/// None if the event needs no counter; otherwise its choice with this number, if it has one.
#[inline(always)]
fn choice_of<D: Demand>(events: &[Option<D>], event: usize, number: u8) -> Option<Option<Choice>> {
    Some(events.get(event)?.as_ref()?.choice(number))
}

#[inline(always)]
fn sole_choice<D: Demand>(events: &[Option<D>], event: usize) -> CounterSet {
    let choice = choice_of(events, event, 0).flatten();
    choice.map_or(CounterSet::NONE, |choice| choice.counters)
}

fn present<D>(events: &[Option<D>]) -> impl Fn(usize) -> bool {
    |event| matches!(events.get(event), Some(Some(_)))
}

/// The places of the bits that are set, lowest first.
fn members(mut set: u64) -> impl Iterator<Item = usize> + Clone {
    core::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
