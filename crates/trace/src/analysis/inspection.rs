//! All that is asked of firmware that knows nothing of barebench, from one trace.

use super::caches::Counts;
use super::costs::{Costs, Priced};
use super::misses::CacheAnalysis;
use super::profile::{ProfileAnalysis, Sum};
use super::room::{Room, RoomAnalysis};
use super::timeline::{Timeline, TimelineBuilder};
use super::{Analysis, ByCall, Window};
use crate::{Accesses, Contexts, Detail, Error, Program, Step};
use barebench_board::{Chip, FlashSettings};
use barebench_timing::{Passage, Shapes};
use std::ops::Range;

/// Which calls a profile is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profiled {
    /// All the calls together.
    All,
    /// The call with the most instructions, or the first of several such calls.
    Worst,
}

/// What is wanted beside each call's instructions.
#[derive(Clone, Debug, Default)]
pub struct Inquiry {
    /// The cycles on this chip.
    pub chip: Option<Chip>,
    /// How the chip's flash is set up until the firmware changes that, if the trace tells when.
    pub flash: Option<FlashSettings>,
    /// The functions that the machine makes return at once.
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
    /// What a trace must hold to answer this inquiry.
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
    optional: Option<OptionalAnalyses>,
    is_cold: bool,
    open_windows: usize,
}

/// The analyses that an [`Inquiry`] can ask for beside the costs.
#[derive(Default)]
struct OptionalAnalyses {
    has_model: bool,
    caches: Option<CacheAnalysis>,
    room: Option<RoomAnalysis>,
    profile: Option<ProfileAnalysis>,
    timeline: Option<TimelineBuilder>,
    /// The strand of the last step.
    strand: u32,
}

/// Runs `$call` on each of the optional analyses that keeps figures for every window and is in use.
/// Their types differ, so a macro does this with no dynamic dispatch.
macro_rules! each_window_analysis {
    ($optional:expr, $analysis:ident => $call:expr) => {
        if let Some($analysis) = &mut $optional.caches {
            $call;
        }
        if let Some($analysis) = &mut $optional.room {
            $call;
        }
        if let Some($analysis) = &mut $optional.profile {
            $call;
        }
    };
}

impl Inspection {
    /// An inspection with no window yet.
    pub fn new(inquiry: Inquiry) -> Self {
        let has_model = inquiry.chip.is_some();
        let wants_room = inquiry.code || inquiry.stack || !inquiry.data.is_empty();
        let wants_optional =
            wants_room || inquiry.caches.is_some() || inquiry.profile.is_some() || inquiry.timeline;
        Self {
            costs: Costs::new(inquiry.chip, false)
                .keeping_events(inquiry.events)
                .starting_with(inquiry.flash)
                .leaving_out(inquiry.skipped),
            optional: wants_optional.then(|| OptionalAnalyses {
                has_model,
                caches: inquiry.caches.map(CacheAnalysis::new),
                room: wants_room.then(|| RoomAnalysis::new(inquiry.data)),
                profile: inquiry
                    .profile
                    .map(|calls| ProfileAnalysis::new(calls == Profiled::Worst, has_model)),
                timeline: inquiry.timeline.then(TimelineBuilder::default),
                strand: 0,
            }),
            is_cold: inquiry.is_cold,
            open_windows: 0,
        }
    }
}

impl OptionalAnalyses {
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
        match &mut self.profile {
            Some(profile) if profile.wants(step) => {
                profile.step(step, |ledger| costs.explain(step, ledger))
            }
            _ => costs.step(step),
        }
        let time = self.time(costs) - before;
        if let Some(caches) = &mut self.caches {
            caches.step(step);
        }
        if let Some(room) = &mut self.room {
            room.step(step);
        }
        if let Some(timeline) = &mut self.timeline {
            timeline.step(step, time, is_in_a_window);
        }
    }
}

impl Analysis for Inspection {
    /// What was found of each subject, up to the last subject that had a window, and the timeline.
    type Outcome = (Vec<Inspected>, Timeline);

    fn contexts(&self) -> Contexts {
        Contexts::new(
            self.optional
                .as_ref()
                .is_some_and(|optional| optional.profile.is_some()),
        )
    }

    fn open(&mut self, window: Window) {
        if self.is_cold && self.open_windows == 0 {
            self.costs.chill();
            if let Some(optional) = &mut self.optional
                && let Some(caches) = &mut optional.caches
            {
                caches.chill();
            }
        }
        self.open_windows += 1;
        self.costs.open(window);
        if let Some(optional) = &mut self.optional {
            each_window_analysis!(optional, analysis => analysis.open(window));
        }
    }

    #[inline(always)]
    fn step(&mut self, step: &Step<'_>) {
        match &mut self.optional {
            None => self.costs.step(step),
            Some(optional) => optional.step(step, &mut self.costs, self.open_windows > 0),
        }
    }

    fn pass(&mut self, passage: Passage) {
        let Some(optional) = &mut self.optional else {
            return self.costs.pass(passage);
        };
        let before = optional.time(&self.costs);
        self.costs.pass(passage);
        let cycles = optional.time(&self.costs) - before;
        if let Some(profile) = &mut optional.profile {
            profile.pass(optional.strand, cycles);
        }
        if let Some(timeline) = &mut optional.timeline {
            timeline.pass(cycles);
        }
    }

    fn sleep(&mut self, cycles: u64) {
        if let Some(optional) = &mut self.optional
            && let Some(timeline) = &mut optional.timeline
        {
            timeline.sleep += cycles;
        }
    }

    fn arrive(&mut self, window: Window, end: &Step<'_>) {
        if let Some(room) = self
            .optional
            .as_mut()
            .and_then(|optional| optional.room.as_mut())
        {
            room.arrive(window, end);
        }
    }

    fn switch_stacks(&mut self) {
        if let Some(optional) = &mut self.optional
            && let Some(room) = &mut optional.room
        {
            room.switch_stacks();
        }
    }

    fn forget(&mut self, strand: u32) {
        self.costs.forget(strand);
    }

    fn set_running(&mut self, window: Window, is_running: bool) {
        self.costs.set_running(window, is_running);
        if let Some(optional) = &mut self.optional {
            each_window_analysis!(optional, analysis => analysis.set_running(window, is_running));
        }
    }

    fn close(&mut self, window: Window) {
        self.open_windows -= 1;
        self.costs.close(window);
        if let Some(optional) = &mut self.optional {
            each_window_analysis!(optional, analysis => analysis.close(window));
        }
    }

    fn finish(&mut self, contexts: &Contexts) -> Result<Self::Outcome, Error> {
        let optional = self.optional.take().unwrap_or_default();
        let mut caches = optional.caches.into_iter().flat_map(|caches| caches.found);
        let mut rooms = optional.room.into_iter().flat_map(|room| room.found);
        let mut profiles = optional
            .profile
            .into_iter()
            .flat_map(|profile| profile.finish(contexts));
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
            optional
                .timeline
                .map(TimelineBuilder::finish)
                .unwrap_or_default(),
        ))
    }
}
