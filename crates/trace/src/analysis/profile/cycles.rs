//! Books the cycles of a timing model, or of a core's RTL, by instruction and calling context.

use crate::analysis::any_model::AnyModel;
use crate::analysis::gaps::{GapFinder, Gaps};
use crate::analysis::layout::Mover;
use crate::{Block, Step};
use barebench_board::Chip;
use barebench_timing::cortex_a::Events;
use barebench_timing::{Cause, EffectKind, Ledger, Passage};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The cycles of one instruction, by their cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Causes {
    cycles: [u64; Cause::ALL.len()],
    /// How often a Cortex-A started the instruction in the same cycle as the one before.
    pub paired: u64,
}

impl Causes {
    /// The cycles of all causes together.
    pub fn total(&self) -> u64 {
        self.cycles.iter().sum()
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (own, more) in self.cycles.iter_mut().zip(other.cycles) {
            *own += more;
        }
        self.paired += other.paired;
    }

    /// The cycles beyond the instruction's one cycle of execution, by their cause.
    pub fn stalls(&self) -> impl Iterator<Item = (Cause, u64)> + use<> {
        let all = Cause::ALL.into_iter().zip(self.cycles);
        all.filter(|&(cause, cycles)| cause != Cause::Issue && cycles > 0)
    }
}

/// The cycles of a profile.
#[derive(Clone, Debug, Default)]
pub struct Cycles {
    /// The cycles of the empty body, which `run` subtracts and the profile includes.
    pub overhead: u64,
    /// What could not be timed.
    pub gaps: Gaps,
    /// The cycles that a Cortex-A lost to misses and mispredictions.
    pub(super) lost: u64,
    /// The cycles of each instruction, by the number of its context and its address.
    pub(crate) counts: BTreeMap<(u32, u64), u64>,
    /// The causes of each instruction's cycles, by its address.
    pub(super) causes: BTreeMap<u64, Causes>,
}

/// Where a profile's cycles come from.
#[derive(Clone, Debug)]
pub enum CycleSource {
    /// The timing model of this chip.
    Model(Box<Chip>),
    /// The trace itself, which is from a core's RTL.
    Rtl,
}

#[derive(Default)]
pub(super) struct Book {
    /// The cycles of each instruction, by its context and its address.
    pub(super) counts: FxHashMap<(u32, u64), u64>,
    /// The causes of each instruction's cycles, by its address.
    pub(super) causes: FxHashMap<u64, Causes>,
}

impl Book {
    #[inline]
    pub(super) fn charge(&mut self, (context, address): (u32, u64), cause: Cause, cycles: u64) {
        if cycles > 0 {
            self.causes.entry(address).or_default().cycles[cause as usize] += cycles;
            *self.counts.entry((context, address)).or_default() += cycles;
        }
    }
}

/// Books the cycles of one block in one context.
pub(super) struct Page<'a> {
    pub(super) book: &'a mut Book,
    pub(super) block: &'a Block,
    pub(super) context: u32,
}

impl Page<'_> {
    fn address(&self, place: usize) -> u64 {
        self.block.linked(self.block.instructions[place].address)
    }
}

impl Ledger for Page<'_> {
    #[inline]
    fn charge(&mut self, place: usize, cause: Cause, cycles: u64) {
        self.book
            .charge((self.context, self.address(place)), cause, cycles);
    }

    fn pair(&mut self, place: usize) {
        let address = self.address(place);
        self.book.causes.entry(address).or_default().paired += 1;
    }
}

pub(super) struct CycleBookkeeper {
    /// The timing model, or `None` where the trace itself has the cycles.
    pub(super) model: Option<(AnyModel, GapFinder)>,
    pub(super) mover: Option<Mover>,
    book: Book,
    gaps: Gaps,
    /// What the model had counted when the last window closed.
    events_before: Events,
    /// The context and the address of the last instruction that ran.
    last: (u32, u64),
}

impl CycleBookkeeper {
    pub(super) fn new(source: &CycleSource) -> Self {
        Self {
            model: match source {
                CycleSource::Model(chip) => Some((AnyModel::new(chip), GapFinder::new(chip.core))),
                CycleSource::Rtl => None,
            },
            mover: None,
            book: Book::default(),
            gaps: Gaps::default(),
            events_before: Events::default(),
            last: (0, 0),
        }
    }

    pub(super) fn step(&mut self, step: &Step<'_>, context: u32) {
        self.last = (context, step.block.last);
        let mut page = Page {
            book: &mut self.book,
            block: step.block,
            context,
        };
        let Some((model, finder)) = &mut self.model else {
            for took in step
                .effects
                .iter()
                .filter(|effect| effect.kind == EffectKind::Took)
            {
                page.charge(0, Cause::Issue, 1);
                page.charge(0, Cause::Pipeline, took.value.saturating_sub(1));
            }
            return;
        };
        model.explain(step, &mut self.mover, &mut page);
        if let Some(suspects) = finder.suspects(step) {
            self.gaps.note(step, suspects);
        }
    }

    pub(super) fn pass(&mut self, passage: Passage) {
        if let Some((model, _)) = &mut self.model {
            self.book
                .charge(self.last, Cause::Exception, model.pass(passage));
        }
    }

    /// Ends a window, and gives its cycles.
    pub(super) fn close(&mut self) -> Cycles {
        let book = std::mem::take(&mut self.book);
        let so_far = self
            .model
            .as_ref()
            .map(|(model, _)| model.events())
            .unwrap_or_default();
        let events = so_far - std::mem::replace(&mut self.events_before, so_far);
        self.gaps.weigh(&events, book.counts.values().sum());
        Cycles {
            overhead: 0,
            lost: events.lost_cycles(),
            gaps: std::mem::take(&mut self.gaps),
            counts: book.counts.into_iter().collect(),
            causes: book.causes.into_iter().collect(),
        }
    }
}
