//! The profiles of windows that may overlap: for each subject, of all its calls together or of the worst.

use super::book::{Book, Page, Totals};
use super::cycles::Cycles;
use super::tally::{Draft, Tally};
use crate::analysis::{Role, Window, slot};
use crate::flow::Context;
use crate::{Contexts, Step};
use barebench_timing::{Bill, Cause, Ledger};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The profile of some calls.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    /// The counts, whose chains of calls start at the subject, whoever called that.
    pub tally: Tally,
    /// How many calls the profile covers. A recursion counts as one.
    pub calls: u64,
}

/// What a model has said of one step, kept to be told to each window that the step is in.
#[derive(Default)]
pub(crate) struct Charges {
    cycles: Vec<(usize, Cause, u64)>,
    pairs: Vec<usize>,
    bills: Vec<Bill>,
}

impl Ledger for Charges {
    fn charge(&mut self, place: usize, cause: Cause, cycles: u64) {
        if cycles > 0 {
            self.cycles.push((place, cause, cycles));
        }
    }

    fn pair(&mut self, place: usize) {
        self.pairs.push(place);
    }

    fn charge_bill(&mut self, bill: &Bill) {
        self.bills.push(bill.clone());
    }
}

/// The instructions and the cycles of some calls.
#[derive(Default)]
struct Work {
    draft: Draft,
    totals: Totals,
}

struct ProfiledWindow {
    window: Window,
    is_running: bool,
    first_context: Option<u32>,
    /// The context and the address of the window's last instruction.
    last: (u32, u64),
    draft: Draft,
    book: Book,
}

/// The calls of one subject that have ended.
#[derive(Default)]
struct Ended {
    calls: u64,
    /// The work of the calls, by the context in which they began.
    work: BTreeMap<u32, Work>,
}

pub(crate) struct ProfileAnalysis {
    keeps_worst: bool,
    has_cycles: bool,
    open: Vec<ProfiledWindow>,
    charges: Charges,
    /// The calls of each subject that have ended.
    ended: Vec<Ended>,
}

impl ProfileAnalysis {
    pub(crate) fn new(keeps_worst: bool, has_cycles: bool) -> Self {
        Self {
            keeps_worst,
            has_cycles,
            open: Vec::new(),
            charges: Charges::default(),
            ended: Vec::new(),
        }
    }

    pub(crate) fn open(&mut self, window: Window) {
        slot(&mut self.ended, window.subject);
        let holds_it = |open: &ProfiledWindow| {
            open.is_running
                && (open.window.subject, open.window.strand) == (window.subject, window.strand)
        };
        if !self.open.iter().any(holds_it) {
            self.open.push(ProfiledWindow {
                window,
                is_running: true,
                first_context: None,
                last: (0, 0),
                draft: Draft::default(),
                book: Book::default(),
            });
        }
    }

    pub(crate) fn set_running(&mut self, window: Window, is_running: bool) {
        for open in self
            .open
            .iter_mut()
            .filter(|open| open.window.slot == window.slot)
        {
            open.is_running = is_running;
        }
    }

    /// Whether a step is in any window.
    pub(crate) fn wants(&self, step: &Step<'_>) -> bool {
        self.open
            .iter()
            .any(|open| open.is_running && open.window.strand == step.strand)
    }

    /// Counts a step in each window that it is in. `explain` has the model, if any, run the step.
    pub(crate) fn step(&mut self, step: &Step<'_>, explain: impl FnOnce(&mut Charges)) {
        self.charges.cycles.clear();
        self.charges.pairs.clear();
        self.charges.bills.clear();
        explain(&mut self.charges);
        for open in running_on(&mut self.open, step.strand) {
            open.first_context.get_or_insert(step.context);
            let context = open.draft.count(step);
            open.last = (context, step.block.linked_last());
            let mut page = Page {
                book: &mut open.book,
                block: step.block,
                context,
            };
            for &(place, cause, cycles) in &self.charges.cycles {
                page.charge(place, cause, cycles);
            }
            for &place in &self.charges.pairs {
                page.pair(place);
            }
            for bill in &self.charges.bills {
                page.charge_bill(bill);
            }
        }
    }

    /// Books the cycles that a strand has taken to enter or leave a handler.
    pub(crate) fn pass(&mut self, strand: u32, cycles: u64) {
        for open in running_on(&mut self.open, strand) {
            open.book.charge(open.last, Cause::Exception, cycles);
        }
    }

    pub(crate) fn close(&mut self, window: Window) {
        let place = self
            .open
            .iter()
            .position(|open| open.window.slot == window.slot);
        let Some(open) = place
            .map(|place| self.open.remove(place))
            .filter(|_| window.role == Role::Call)
        else {
            return;
        };
        let ended = &mut self.ended[window.subject];
        if self.keeps_worst {
            if ended
                .work
                .values()
                .any(|worst| worst.draft.instructions >= open.draft.instructions)
            {
                return;
            }
            *ended = Ended::default();
        }
        ended.calls += 1;
        let sum = ended
            .work
            .entry(open.first_context.unwrap_or(0))
            .or_default();
        sum.draft.add(open.draft);
        sum.totals.add(open.book.into_totals());
    }

    /// The profile of each subject.
    pub(crate) fn finish(self, contexts: &Contexts) -> Vec<Sum> {
        self.ended
            .into_iter()
            .map(|ended| ended.into_sum(contexts, self.has_cycles))
            .collect()
    }
}

fn running_on(
    open: &mut [ProfiledWindow],
    strand: u32,
) -> impl Iterator<Item = &mut ProfiledWindow> {
    open.iter_mut()
        .filter(move |open| open.is_running && open.window.strand == strand)
}

impl Ended {
    fn into_sum(self, contexts: &Contexts, has_cycles: bool) -> Sum {
        let (mut tally, mut cycles) = (
            Tally {
                truncated: contexts.truncated,
                ..Tally::default()
            },
            Cycles::default(),
        );
        let mut numbers = FxHashMap::<Context, u32>::default();
        for Work { draft, totals } in self.work.into_values() {
            let counts = draft.counts();
            let chains = || {
                counts
                    .keys()
                    .map(|&(context, _)| contexts.all[context as usize].sites.as_slice())
            };
            // The calls that are on the stack all through are outside the subject.
            let outside = chains().reduce(shared_start).map_or(0, <[u64]>::len);
            let mut renumbered = FxHashMap::default();
            let mut inside = |(context, address): (u32, u64)| {
                let number = *renumbered.entry(context).or_insert_with(|| {
                    let whole = &contexts.all[context as usize];
                    let own = Context {
                        sites: whole.sites.iter().skip(outside).copied().collect(),
                        folded: whole.folded.clone(),
                    };
                    *numbers.entry(own.clone()).or_insert_with(|| {
                        tally.contexts.push(Arc::new(own));
                        tally.contexts.len() as u32 - 1
                    })
                });
                (number, address)
            };
            for (&place, count) in &counts {
                *tally.counts.entry(inside(place)).or_default() += count;
            }
            for (place, count) in totals.counts {
                *cycles.counts.entry(inside(place)).or_default() += count;
            }
            for (address, causes) in totals.causes {
                cycles.causes.entry(address).or_default().add(&causes);
            }
            for (call, times) in draft.calls {
                *tally.calls.entry(call).or_default() += times;
            }
            tally.truncated |= draft.truncated;
        }
        tally.cycles = has_cycles.then_some(cycles);
        Sum {
            tally,
            calls: self.calls,
        }
    }
}

fn shared_start<'a>(one: &'a [u64], other: &'a [u64]) -> &'a [u64] {
    &one[..one.iter().zip(other).take_while(|(a, b)| a == b).count()]
}
