//! The instructions of each window, and its cycles where the core has a model.

use super::any_model::{AnyModel, Suspended};
use super::gaps::{GapFinder, Gaps};
use super::layout::{Layout, Mover};
use super::waits::Looks;
use super::{Analysis, ByCall, Role, Window, slot};
use crate::{Contexts, Error, Step};
use barebench_board::{Chip, FlashSettings};
use barebench_timing::cortex_a::Events;
use barebench_timing::{EffectKind, Ledger, Passage};
use std::collections::BTreeMap;
use std::hash::Hasher;
use std::ops::{Range, Sub};

/// What one call took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    /// The call's instructions, with those of its callees. One that faulted and ran again counts once.
    pub instructions: u64,
    /// The call's cycles, or 0 if there is no model.
    pub cycles: u64,
    /// The exceptions that are part of the call.
    pub exceptions: u64,
    /// How many of the instructions are further rounds of one of x86's `rep` instructions.
    pub rounds: u64,
}

impl Sub for Spent {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            instructions: self.instructions - earlier.instructions,
            cycles: self.cycles - earlier.cycles,
            exceptions: self.exceptions - earlier.exceptions,
            rounds: self.rounds - earlier.rounds,
        }
    }
}

/// What [`Costs`] found of one benchmark or function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Priced {
    /// What each call that ended took.
    pub spent: ByCall<Spent>,
    /// What the model of a Cortex-A counted in each call, if that [is kept](Costs::keeping_events).
    pub events: ByCall<Events>,
    /// The most instructions of a call that was [running](Role::Unended) when the trace ended.
    pub unended: Option<u64>,
    /// The most instructions of a call that was [waiting](Role::Waiting) when the trace ended.
    pub waiting: Option<u64>,
    /// What could not be timed in the calls.
    pub gaps: Gaps,
    /// The first instruction at which a call waited for a clock or a device, with its address.
    pub wait: Option<String>,
    /// A call came to a function that was [left out](Costs::leaving_out).
    pub has_left_out: bool,
    /// Each way in which firmware had set the flash up as a call ended, the latest last.
    pub flash: Vec<FlashSettings>,
}

/// The work of one thread, or of one interrupt.
#[derive(Default)]
struct Strand {
    spent: Spent,
    /// The strand's events, but for those that have not been [booked](Costs::book_events) yet.
    events: Events,
    /// The core that the strand last ran on and its pipeline there, while other code runs.
    suspended: Option<(u32, Suspended)>,
    /// How many windows of each subject are running on the strand.
    open: Vec<u32>,
    looks: Looks,
}

/// Keeps running totals for each strand. A window's figure is what they grow by while it is open.
pub struct Costs {
    chip: Option<Chip>,
    /// Where a Cortex-A has its devices.
    devices: Vec<Range<u64>>,
    /// How firmware has set the flash up, if that is followed.
    flash: Option<FlashSettings>,
    /// The chip's timers follow the model, so that only a guess cuts a wait short.
    keeps_time: bool,
    /// The addresses of the functions that the machine makes return at once.
    left_out: Vec<u64>,
    /// Each window starts with nothing in the chip's cache and branch predictor.
    is_cold: bool,
    /// The core and the strand of the last step.
    running: (u32, u32),
    /// The running core's model, and what finds the gaps in it.
    model: Option<(AnyModel, GapFinder)>,
    other_models: BTreeMap<u32, AnyModel>,
    mover: Option<Mover>,
    strands: Vec<Strand>,
    /// For each open window, by its slot: what to subtract from its strand's totals to get the window's
    /// figures. While the window is not running, the figures themselves.
    opened: Vec<(Spent, Events)>,
    /// What the running core's model had counted when its events were last booked.
    booked: Events,
    keeps_events: bool,
    subjects: Vec<Priced>,
}

impl Costs {
    /// Costs with no window yet. With `is_cold`, the chip's caches and predictors are emptied after code that
    /// is not shown, as between a benchmark's calls.
    pub fn new(chip: Option<Chip>, is_cold: bool) -> Self {
        Self {
            model: chip
                .as_ref()
                .map(|chip| (AnyModel::new(chip), GapFinder::new(chip.core))),
            devices: chip
                .iter()
                .flat_map(|chip| &chip.cached_memory)
                .flat_map(|memory| memory.devices.clone())
                .collect(),
            flash: None,
            left_out: Vec::new(),
            keeps_time: chip.as_ref().is_some_and(|chip| chip.keeps_time),
            chip,
            is_cold,
            running: (0, 0),
            other_models: BTreeMap::new(),
            mover: None,
            strands: vec![Strand::default()],
            opened: Vec::new(),
            booked: Events::default(),
            keeps_events: false,
            subjects: Vec::new(),
        }
    }

    /// Has the model see each benchmark's code in this layout, and not as it was linked.
    pub fn laid_out(self, layout: Option<Layout>) -> Self {
        Self {
            mover: layout.map(Mover::new),
            ..self
        }
    }

    /// Sets the chip's flash up with these settings, until firmware changes them.
    pub fn starting_with(mut self, flash: Option<FlashSettings>) -> Self {
        if let Some(flash) = flash {
            self.set_flash(flash);
        }
        self
    }

    /// Names the functions that the machine makes return at once, by their addresses.
    pub fn leaving_out(self, left_out: Vec<u64>) -> Self {
        Self { left_out, ..self }
    }

    #[cold]
    fn set_flash(&mut self, flash: FlashSettings) {
        if let (Some((model, _)), Some(chip)) = (&mut self.model, &self.chip) {
            *model = AnyModel::new(&chip.with(flash));
            for strand in &mut self.strands {
                strand.suspended = None;
            }
            self.flash = Some(flash);
        }
    }

    /// Chooses whether each call's events are kept too, which takes several times the memory.
    pub fn keeping_events(self, keeps_events: bool) -> Self {
        Self {
            keeps_events,
            ..self
        }
    }

    /// Hashes all of the model that one call leaves for the next.
    pub(super) fn hash_memory(&self, hasher: &mut impl Hasher) {
        if let Some((model, _)) = &self.model {
            model.hash_memory(hasher);
        }
    }

    /// Gives the running strand what the model has counted since this was last done.
    fn book_events(&mut self) {
        if let Some((model @ AnyModel::CortexA(_), _)) = &self.model {
            let (so_far, strand) = (model.events(), &mut self.strands[self.running.1 as usize]);
            strand.events = strand.events + (so_far - std::mem::replace(&mut self.booked, so_far));
        }
    }

    /// By how much the totals of a window's strand are above what is noted for that window.
    fn since_noted(&mut self, window: Window) -> (Spent, Events) {
        self.book_events();
        let (strand, (spent, events)) = (
            &self.strands[window.strand as usize],
            self.opened[window.slot],
        );
        (strand.spent - spent, strand.events - events)
    }

    /// Takes a step as [`step`](Analysis::step) does, and tells `ledger` what each cycle went on.
    pub(super) fn explain(&mut self, step: &Step<'_>, ledger: &mut impl Ledger) {
        self.take(step, |model, mover| model.explain(step, mover, ledger));
    }

    /// The totals of a strand.
    pub(super) fn spent_by(&self, strand: u32) -> Spent {
        self.strands
            .get(strand as usize)
            .map_or_else(Spent::default, |strand| strand.spent)
    }

    /// Empties the chip's caches and predictors.
    pub(super) fn chill(&mut self) {
        if let Some((model, _)) = &mut self.model {
            model.chill();
        }
        for model in self.other_models.values_mut() {
            model.chill();
        }
    }

    /// Adds a step to its strand's totals. `run` gives its cycles.
    #[inline(always)]
    fn take(
        &mut self,
        step: &Step<'_>,
        run: impl FnOnce(&mut AnyModel, &mut Option<Mover>) -> u64,
    ) {
        if (step.core, step.strand) != self.running {
            self.switch_to(step.core, step.strand);
        }
        let strand = &mut self.strands[step.strand as usize];
        strand.spent.instructions +=
            step.block.instructions.len() as u64 - u64::from(step.is_retry);
        let keeps_time = self.keeps_time;
        let last_effect = |kind| {
            step.effects
                .last()
                .filter(|effect| keeps_time && effect.kind == kind)
        };
        let waiting = if keeps_time {
            if self.left_out.contains(&step.block.start) {
                for subject in running(&mut self.subjects, strand) {
                    subject.has_left_out = true;
                }
            }
            last_effect(EffectKind::Guessed).map(|effect| effect.place)
        } else {
            strand
                .looks
                .waiting(step, &self.devices, strand.spent.instructions)
        };
        if let Some(place) = waiting {
            for subject in running(&mut self.subjects, strand) {
                subject
                    .wait
                    .get_or_insert_with(|| step.block.describe(place.into()));
            }
        }
        let Some((model, gaps)) = &mut self.model else {
            strand.spent.rounds +=
                u64::from(step.next == Some(step.block.last) && step.block.ends_in_rep());
            return;
        };
        strand.spent.cycles += run(model, &mut self.mover);
        if let Some(suspects) = gaps.suspects(step) {
            for subject in running(&mut self.subjects, strand) {
                subject.gaps.note(step, suspects);
            }
        }
        if let Some(effect) = last_effect(EffectKind::FlashSettings) {
            self.set_flash(FlashSettings::of_bits(effect.value));
        }
    }

    /// Sets the running strand's pipeline aside, and takes up another's.
    #[cold]
    fn switch_to(&mut self, core: u32, strand: u32) {
        self.book_events();
        let (last_core, last_strand) = std::mem::replace(&mut self.running, (core, strand));
        slot(&mut self.strands, strand as usize);
        let (Some((model, _)), Some(chip)) = (&mut self.model, &self.chip) else {
            return;
        };
        self.strands[last_strand as usize].suspended = Some((last_core, model.suspend()));
        if core != last_core {
            let other = self
                .other_models
                .remove(&core)
                .unwrap_or_else(|| AnyModel::new(chip));
            self.other_models
                .insert(last_core, std::mem::replace(model, other));
            self.booked = model.events();
        }
        let suspended = self.strands[strand as usize].suspended.take();
        model.resume(
            suspended
                .filter(|(own, _)| *own == core)
                .map(|(_, pipeline)| pipeline),
        );
    }
}

/// The subjects that have a window running on a strand.
fn running<'a>(
    subjects: &'a mut [Priced],
    strand: &Strand,
) -> impl Iterator<Item = &'a mut Priced> {
    let all = subjects.iter_mut().zip(&strand.open);
    all.filter_map(|(subject, &open)| (open > 0).then_some(subject))
}

impl Analysis for Costs {
    /// The costs of each subject, up to the last subject that had a window.
    type Outcome = Vec<Priced>;

    fn skip(&mut self) {
        match &mut self.model {
            Some((model, _)) if self.is_cold => model.chill(),
            Some((model, _)) => model.rest(),
            None => {}
        }
    }

    fn open(&mut self, window: Window) {
        self.book_events();
        slot(&mut self.subjects, window.subject);
        let strand = slot(&mut self.strands, window.strand as usize);
        *slot(&mut strand.open, window.subject) += 1;
        *slot(&mut self.opened, window.slot) = (strand.spent, strand.events);
        strand.looks = Looks::default();
    }

    fn set_running(&mut self, window: Window, is_running: bool) {
        let strand = &mut self.strands[window.strand as usize];
        let open = &mut strand.open[window.subject];
        *open = if is_running { *open + 1 } else { *open - 1 };
        self.opened[window.slot] = self.since_noted(window);
    }

    #[inline(always)]
    fn step(&mut self, step: &Step<'_>) {
        self.take(
            step,
            #[inline(always)]
            |model, mover| model.run(step, mover),
        );
    }

    fn pass(&mut self, passage: Passage) {
        let spent = &mut self.strands[self.running.1 as usize].spent;
        spent.exceptions += u64::from(matches!(passage, Passage::Entry | Passage::TailChain));
        spent.cycles += self
            .model
            .as_mut()
            .map_or(0, |(model, _)| model.pass(passage));
    }

    fn forget(&mut self, strand: u32) {
        match &mut self.model {
            Some((model, _)) if strand == self.running.1 => model.resume(None),
            _ => slot(&mut self.strands, strand as usize).suspended = None,
        }
    }

    fn close(&mut self, window: Window) {
        let (spent, events) = self.since_noted(window);
        self.strands[window.strand as usize].open[window.subject] -= 1;
        let subject = &mut self.subjects[window.subject];
        if self.keeps_events {
            subject.events.add(window.role, events);
        }
        match window.role {
            Role::Unended => subject.unended = subject.unended.max(Some(spent.instructions)),
            Role::Waiting => subject.waiting = subject.waiting.max(Some(spent.instructions)),
            // The empty body runs once, and so misses. The calls from which it is subtracted need not.
            Role::Empty => {
                subject.spent.empty = Some(Spent {
                    cycles: spent.cycles.saturating_sub(events.lost_cycles()),
                    ..spent
                })
            }
            Role::First => subject.spent.first = Some(spent),
            role => {
                subject.gaps.weigh(&events, spent.cycles);
                subject.spent.add(role, spent);
                if self.flash.as_ref() != subject.flash.last() {
                    subject.flash.retain(|earlier| Some(*earlier) != self.flash);
                    subject.flash.extend(self.flash);
                }
            }
        }
    }

    fn finish(&mut self, _: &Contexts) -> Result<Self::Outcome, Error> {
        if let Some((model, _)) = &mut self.model {
            if let Some(chip) = self.flash.take().and(self.chip.as_ref()) {
                *model = AnyModel::new(chip);
            }
            model.start_afresh(&mut self.mover);
        }
        Ok(std::mem::take(&mut self.subjects))
    }
}
