//! Books the cycles of a timing model, or of a core's RTL, by instruction and calling context.

use super::book::{Book, Causes, Page};
use crate::Step;
use crate::analysis::any_model::AnyModel;
use crate::analysis::gaps::{GapFinder, Gaps};
use crate::analysis::layout::Mover;
use barebench_board::Chip;
use barebench_timing::cortex_a::Events;
use barebench_timing::{Cause, EffectKind, Ledger, Passage};
use std::collections::BTreeMap;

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
        let totals = std::mem::take(&mut self.book).into_totals();
        let so_far = self
            .model
            .as_ref()
            .map(|(model, _)| model.events())
            .unwrap_or_default();
        let events = so_far - std::mem::replace(&mut self.events_before, so_far);
        self.gaps.weigh(&events, totals.counts.values().sum());
        Cycles {
            overhead: 0,
            lost: events.lost_cycles(),
            gaps: std::mem::take(&mut self.gaps),
            counts: totals.counts.into_iter().collect(),
            causes: totals.causes.into_iter().collect(),
        }
    }
}
