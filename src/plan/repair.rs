//! Several passes of events that share registers.
//!
//! The matching, which ignores registers, gives a plan with the least passes. Events whose
//! registers clash are taken out of it and put back where they fit, if need be by a chain of
//! exchanges. Only when that fails is a pass added.

use super::sharing::Problem;
use super::{Conflict, MAX_EVENTS, Slot, matching, members};

/// The trial placements that the exchanges for one event may use, which bounds the time.
const TRIALS_PER_EVENT: u32 = 400;
/// The trial placements that the exchanges for a whole plan may use.
const TRIALS: u32 = 4000;

pub(super) fn fewest_passes(problem: &Problem<'_>, slots: &mut [Slot]) -> Result<u8, Conflict> {
    let present = |event| problem.events() >> event & 1 != 0;
    let least = matching::fewest_passes(&|event| problem.reach(event), present, slots)?;
    if problem.sharers() == 0 {
        return Ok(least);
    }

    let mut plan = PassAssignment {
        problem,
        passes: [0; MAX_EVENTS],
        count: least.into(),
        scratch: &mut [matching::UNSEATED; MAX_EVENTS][..slots.len()],
        trials: 0,
    };
    for event in members(problem.events()) {
        plan.passes[usize::from(slots[event].pass)] |= 1 << event;
    }
    let evicted = (0..plan.count).fold(0, |evicted, pass| evicted | plan.evict_clashes(pass));
    let mut budget = TRIALS;
    for event in members(evicted) {
        let allowed = budget.min(TRIALS_PER_EVENT);
        plan.trials = allowed;
        if !plan.insert(event, &mut (1 << event)) {
            plan.passes[plan.count] = 1 << event;
            plan.count += 1;
        }
        budget -= allowed - plan.trials;
    }

    for (pass, &events) in (0..).zip(&plan.passes[..plan.count]) {
        problem.place(events, plan.scratch)?;
        for event in members(events) {
            slots[event] = Slot {
                pass,
                ..plan.scratch[event]
            };
        }
    }
    Ok(plan.count as u8)
}

struct PassAssignment<'a> {
    problem: &'a Problem<'a>,
    /// The events of each pass. None is empty, so there is room for one more while an event is out.
    passes: [u64; MAX_EVENTS],
    count: usize,
    scratch: &'a mut [Slot],
    trials: u32,
}

impl PassAssignment<'_> {
    /// Takes events out of the pass until the rest fit, and gives them.
    fn evict_clashes(&mut self, pass: usize) -> u64 {
        let before = self.passes[pass];
        while let Err(conflict) = self.problem.place(self.passes[pass], self.scratch)
            && let Some(last) = members(conflict.events & self.problem.sharers()).last()
        {
            self.passes[pass] &= !(1 << last);
        }
        before & !self.passes[pass]
    }

    /// Finds the event a pass. It may displace an event that is not yet in `moved`, which must then find
    /// another pass.
    fn insert(&mut self, event: usize, moved: &mut u64) -> bool {
        let mut rivals = 0;
        for pass in 0..self.count {
            match self.try_pass(pass, self.passes[pass] | 1 << event) {
                Ok(()) => return true,
                Err(conflict) => rivals |= conflict.events,
            }
        }
        for pass in 0..self.count {
            let before = self.passes[pass];
            for rival in members(before & rivals) {
                if self.trials == 0 {
                    return false;
                }
                let exchanged = before & !(1 << rival) | 1 << event;
                if *moved >> rival & 1 == 0 && self.try_pass(pass, exchanged).is_ok() {
                    *moved |= 1 << rival;
                    if self.insert(rival, moved) {
                        return true;
                    }
                    self.passes[pass] = before;
                }
            }
        }
        false
    }

    fn try_pass(&mut self, pass: usize, events: u64) -> Result<(), Conflict> {
        self.trials = self.trials.saturating_sub(1);
        self.problem.place(events, self.scratch)?;
        self.passes[pass] = events;
        Ok(())
    }
}
