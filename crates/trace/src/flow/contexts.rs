//! Numbers the chains of calls that lead to instructions.
//!
//! Recursion is folded: a call from a site that is on the stack already goes back to that site's
//! context. So the number of contexts depends on the code and not on the depth of the recursion.

use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Beyond this many distinct steps between contexts, a call that is new stays in its caller's.
const MOST_STEPS: usize = 1 << 15;

/// The calls that led to an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    /// The address of each call, outermost first.
    pub(crate) sites: Vec<u64>,
    /// The other calls on the stack, which folding took out of `sites`. Sorted.
    pub(crate) folded: Vec<u64>,
}

impl Context {
    fn calling_from(&self, site: u64) -> Self {
        let Self {
            mut sites,
            mut folded,
        } = self.clone();
        match sites.iter().position(|&earlier| earlier == site) {
            Some(index) => folded.extend(sites.drain(index + 1..)),
            None => sites.push(site),
        }
        folded.retain(|&other| other != site);
        folded.sort_unstable();
        Self { sites, folded }
    }
}

/// Every chain of calls so far. Number 0 is the empty one.
#[derive(Clone)]
pub struct Contexts {
    pub(crate) all: Vec<Arc<Context>>,
    /// Some calls were left out.
    pub(crate) truncated: bool,
    /// Whether any analysis wants the chains. If none does, every instruction is in context 0.
    are_kept: bool,
    numbers: FxHashMap<Arc<Context>, u32>,
    steps: FxHashMap<(u32, u64), u32>,
}

impl Contexts {
    pub(crate) fn new(are_kept: bool) -> Self {
        Self {
            all: vec![Arc::default()],
            truncated: false,
            are_kept,
            numbers: FxHashMap::default(),
            steps: FxHashMap::default(),
        }
    }

    /// The context of what a call at `site` calls, where that call is in context `from`.
    #[inline]
    pub(super) fn descend(&mut self, from: u32, site: u64) -> u32 {
        if self.are_kept {
            self.look_up(from, site)
        } else {
            0
        }
    }

    fn look_up(&mut self, from: u32, site: u64) -> u32 {
        if let Some(&known) = self.steps.get(&(from, site)) {
            return known;
        }
        if self.steps.len() == MOST_STEPS {
            self.truncated = true;
            return from;
        }
        let context = Arc::new(self.all[from as usize].calling_from(site));
        let number = *self.numbers.entry(context.clone()).or_insert_with(|| {
            self.all.push(context);
            self.all.len() as u32 - 1
        });
        self.steps.insert((from, site), number);
        number
    }
}
