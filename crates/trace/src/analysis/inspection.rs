//! All that is asked of firmware that knows nothing of barebench, from one trace.

use super::caches::Counts;
use super::costs::{Costs, Priced};
use super::misses::Misses;
use super::profile::{Sum, Summer};
use super::room::{Room, Surveyor};
use super::timeline::{Chronicler, Timeline};
use super::{Analysis, ByCall, Window};
use crate::{Accesses, Contexts, Detail, Error, Program, Step};
use barebench_board::{Chip, FlashSettings};
use barebench_timing::{Passage, Shapes};
use std::ops::Range;

/// Which calls a profile is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profiled {
    /// All of them together.
    All,
    /// The first of those with the most instructions.
    Worst,
}

/// What is wanted beside each call's instructions.
#[derive(Clone, Debug, Default)]
pub struct Inquiry {
    /// The cycles on this chip.
    pub chip: Option<Chip>,
    /// How its flash is set up until the firmware changes that, if the trace tells when.
    pub flash: Option<FlashSettings>,
    /// The functions that the machine has return at once.
    pub skipped: Vec<u64>,
    /// The events of a Cortex-A's model.
    pub events: bool,
    /// The events of these caches.
    pub caches: Option<Shapes>,
    /// Which instructions ran.
    pub code: bool,
    /// How far the stack pointer fell.
    pub stack: bool,
    /// Which of these addresses were read or written.
    pub data: Vec<Range<u64>>,
    /// A profile.
    pub profile: Option<Profiled>,
    /// A timeline. The trace must have all of a core in one strand.
    pub timeline: bool,
    /// The caches and the predictors are emptied as a window opens, unless another is open.
    pub is_cold: bool,
}

impl Inquiry {
    /// What a trace must hold to answer it.
    pub fn detail(&self, program: &Program) -> Detail {
        let mut detail = Detail::for_model(program, self.chip.as_ref().map(|chip| chip.core));
        if self.caches.is_some() || !self.data.is_empty() {
            detail.accesses = Accesses::All;
        }
        // A stack is often an array among the statics, and is told from them by its pointer.
        detail.stack_pointer = self.stack || !self.data.is_empty();
        detail
    }
}

/// The answers for one subject. Those that were not asked for are empty.
#[derive(Clone, Debug, Default)]
pub struct Inspected {
    /// The instructions and the cycles.
    pub costs: Priced,
    /// The events of the caches.
    pub caches: ByCall<Counts>,
    /// The stack, the code and the data.
    pub room: Room,
    /// The profile.
    pub profile: Sum,
}

/// Feeds each window to every analysis that an [`Inquiry`] needs.
pub struct Inspection {
    costs: Costs,
    /// `None` if the costs are all that is wanted, which is the quick way.
    more: Option<More>,
    is_cold: bool,
    open_windows: usize,
}

#[derive(Default)]
struct More {
    has_model: bool,
    misses: Option<Misses>,
    surveyor: Option<Surveyor>,
    summer: Option<Summer>,
    chronicler: Option<Chronicler>,
    /// That of the last step.
    strand: u32,
}

impl Inspection {
    /// An inspection with no window yet.
    pub fn new(inquiry: Inquiry) -> Self {
        let has_model = inquiry.chip.is_some();
        let wants_room = inquiry.code || inquiry.stack || !inquiry.data.is_empty();
        let wants_more =
            wants_room || inquiry.caches.is_some() || inquiry.profile.is_some() || inquiry.timeline;
        Self {
            costs: Costs::new(inquiry.chip, false)
                .keeping_events(inquiry.events)
                .starting_with(inquiry.flash)
                .leaving_out(inquiry.skipped),
            more: wants_more.then(|| More {
                has_model,
                misses: inquiry.caches.map(Misses::new),
                surveyor: wants_room.then(|| Surveyor::new(inquiry.data)),
                summer: inquiry
                    .profile
                    .map(|calls| Summer::new(calls == Profiled::Worst, has_model)),
                chronicler: inquiry.timeline.then(Chronicler::default),
                strand: 0,
            }),
            is_cold: inquiry.is_cold,
            open_windows: 0,
        }
    }
}

impl More {
    /// The cycles of a strand so far, or with no model its instructions.
    fn time(&self, costs: &Costs) -> u64 {
        let spent = costs.spent_by(self.strand);
        if self.has_model {
            spent.cycles
        } else {
            spent.instructions
        }
    }

    #[inline(never)]
    fn step(&mut self, step: &Step<'_>, costs: &mut Costs, is_in_a_window: bool) {
        self.strand = step.strand;
        let before = self.time(costs);
        match &mut self.summer {
            Some(summer) if summer.wants(step) => {
                summer.step(step, |ledger| costs.explain(step, ledger))
            }
            _ => costs.step(step),
        }
        let time = self.time(costs) - before;
        self.misses.iter_mut().for_each(|misses| misses.step(step));
        self.surveyor
            .iter_mut()
            .for_each(|surveyor| surveyor.step(step));
        self.chronicler
            .iter_mut()
            .for_each(|chronicler| chronicler.step(step, time, is_in_a_window));
    }
}

impl Analysis for Inspection {
    /// What was found of each subject, but for those after the last that had a window.
    type Outcome = (Vec<Inspected>, Timeline);

    fn contexts(&self) -> Contexts {
        Contexts::new(self.more.as_ref().is_some_and(|more| more.summer.is_some()))
    }

    fn open(&mut self, window: Window) {
        if self.is_cold && self.open_windows == 0 {
            self.costs.chill();
            self.more
                .iter_mut()
                .flat_map(|more| &mut more.misses)
                .for_each(Misses::chill);
        }
        self.open_windows += 1;
        self.costs.open(window);
        if let Some(more) = &mut self.more {
            more.misses
                .iter_mut()
                .for_each(|misses| misses.open(window));
            more.surveyor
                .iter_mut()
                .for_each(|surveyor| surveyor.open(window));
            more.summer
                .iter_mut()
                .for_each(|summer| summer.open(window));
        }
    }

    #[inline(always)]
    fn step(&mut self, step: &Step<'_>) {
        match &mut self.more {
            None => self.costs.step(step),
            Some(more) => more.step(step, &mut self.costs, self.open_windows > 0),
        }
    }

    fn pass(&mut self, passage: Passage) {
        let Some(more) = &mut self.more else {
            return self.costs.pass(passage);
        };
        let before = more.time(&self.costs);
        self.costs.pass(passage);
        let cycles = more.time(&self.costs) - before;
        more.summer
            .iter_mut()
            .for_each(|summer| summer.pass(more.strand, cycles));
        more.chronicler
            .iter_mut()
            .for_each(|chronicler| chronicler.pass(cycles));
    }

    fn sleep(&mut self, cycles: u64) {
        self.more
            .iter_mut()
            .flat_map(|more| &mut more.chronicler)
            .for_each(|chronicler| chronicler.sleep += cycles);
    }

    fn arrive(&mut self, window: Window, end: &Step<'_>) {
        if let Some(surveyor) = self.more.as_mut().and_then(|more| more.surveyor.as_mut()) {
            surveyor.arrive(window, end);
        }
    }

    fn switch_stacks(&mut self) {
        self.more
            .iter_mut()
            .flat_map(|more| &mut more.surveyor)
            .for_each(Surveyor::switch_stacks);
    }

    fn forget(&mut self, strand: u32) {
        self.costs.forget(strand);
    }

    fn set_running(&mut self, window: Window, is_running: bool) {
        self.costs.set_running(window, is_running);
        if let Some(more) = &mut self.more {
            more.misses
                .iter_mut()
                .for_each(|misses| misses.toggle(window));
            more.surveyor
                .iter_mut()
                .for_each(|surveyor| surveyor.set_running(window, is_running));
            more.summer
                .iter_mut()
                .for_each(|summer| summer.set_running(window, is_running));
        }
    }

    fn close(&mut self, window: Window) {
        self.open_windows -= 1;
        self.costs.close(window);
        if let Some(more) = &mut self.more {
            more.misses
                .iter_mut()
                .for_each(|misses| misses.close(window));
            more.surveyor
                .iter_mut()
                .for_each(|surveyor| surveyor.close(window));
            more.summer
                .iter_mut()
                .for_each(|summer| summer.close(window));
        }
    }

    fn finish(&mut self, contexts: &Contexts) -> Result<Self::Outcome, Error> {
        let more = self.more.take().unwrap_or_default();
        let mut caches = more.misses.into_iter().flat_map(|misses| misses.found);
        let mut rooms = more
            .surveyor
            .into_iter()
            .flat_map(|surveyor| surveyor.found);
        let mut profiles = more
            .summer
            .into_iter()
            .flat_map(|summer| summer.finish(contexts));
        let inspected = |costs| Inspected {
            costs,
            caches: caches.next().unwrap_or_default(),
            room: rooms.next().unwrap_or_default(),
            profile: profiles.next().unwrap_or_default(),
        };
        let subjects = self
            .costs
            .finish(contexts)?
            .into_iter()
            .map(inspected)
            .collect();
        Ok((
            subjects,
            more.chronicler.map(Chronicler::finish).unwrap_or_default(),
        ))
    }
}
