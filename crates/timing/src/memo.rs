//! Remembers what a block cost from a state of the pipeline, and which state it left.
//!
//! Hot code meets few states, so nearly every block is one look-up in place of a step for each
//! instruction.

use crate::Bill;
use crate::memory::Use;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::rc::Rc;

/// Past this many outcomes all are forgotten, so that memory does not grow with a run's length.
const MOST_OUTCOMES: usize = 1 << 15;
/// A block that has had this many outcomes is given up, unless most of its runs were known.
const TRIES: u32 = 64;

const RECENT_OUTCOMES: usize = 1 << 12;

/// The number of a settled state.
pub(crate) type StateId = u32;

/// A digest of 64 bits, of all that decides what a block costs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Digest(u64);

impl Digest {
    /// Combines the digest with the state from which the block runs.
    #[inline]
    fn key(self, from: StateId) -> u64 {
        self.0 ^ u64::from(from)
    }

    #[inline]
    pub(crate) fn with(self, word: u64) -> Self {
        let product = u128::from(self.0 ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        Self(product as u64 ^ (product >> 64) as u64)
    }
}

/// What a block did from one state.
pub(crate) struct Outcome<Cycles> {
    pub(crate) cycles: Cycles,
    pub(crate) leaves: StateId,
    pub(crate) bill: Bill,
    /// The block's uses of the flash's cache. The outcome holds only if each hits or misses as before.
    pub(crate) lookups: Box<[Use]>,
}

/// How well remembering has paid for one block.
#[derive(Clone, Copy, Default)]
struct Record {
    known: u32,
    unknown: u32,
}

/// An outcome that no cache can upset, under its key.
#[derive(Clone, Copy, Default)]
struct Recent<Cycles> {
    key: u64,
    cycles: Cycles,
    leaves: StateId,
}

/// The outcomes that were last used, each in the one place that its key gives it. A look here is
/// quicker than one in a map.
struct Recents<Cycles>(Box<[Recent<Cycles>; RECENT_OUTCOMES]>);

impl<Cycles: Copy + Default> Default for Recents<Cycles> {
    fn default() -> Self {
        Self(Box::new([Recent::default(); RECENT_OUTCOMES]))
    }
}

/// The remembered outcomes of blocks. `Cycles` is all that a model keeps of a block's time.
pub(crate) struct Memo<State, Cycles> {
    recents: Recents<Cycles>,
    states: Vec<Rc<State>>,
    ids: FxHashMap<Rc<State>, StateId>,
    outcomes: FxHashMap<(StateId, Digest), Outcome<Cycles>>,
    /// How well remembering has paid for each block, by the block's number.
    records: Vec<Record>,
}

impl<State, Cycles: Copy + Default> Default for Memo<State, Cycles> {
    fn default() -> Self {
        Self {
            recents: Recents::default(),
            states: Vec::new(),
            ids: FxHashMap::default(),
            outcomes: FxHashMap::default(),
            records: Vec::new(),
        }
    }
}

impl<State: Clone + Eq + Hash, Cycles: Copy + Default> Memo<State, Cycles> {
    pub(crate) fn state(&self, id: StateId) -> &State {
        &self.states[id as usize]
    }

    /// The number of a state that is settled.
    pub(crate) fn id_of(&mut self, state: &State) -> StateId {
        if let Some(&id) = self.ids.get(state) {
            return id;
        }
        let (id, state) = (self.states.len() as StateId, Rc::new(state.clone()));
        self.ids.insert(state.clone(), id);
        self.states.push(state);
        id
    }

    /// The cycles of an outcome that was recalled lately, and the state that it leaves.
    #[inline]
    pub(crate) fn recall_recent(&self, from: StateId, digest: Digest) -> Option<(Cycles, StateId)> {
        let key = digest.key(from);
        let recent = self.recents.0[key as usize % RECENT_OUTCOMES];
        (recent.key == key).then_some((recent.cycles, recent.leaves))
    }

    #[inline]
    pub(crate) fn recall(
        &mut self,
        block: u32,
        from: StateId,
        digest: Digest,
    ) -> Option<&Outcome<Cycles>> {
        let outcome = self.outcomes.get(&(from, digest))?;
        let known = &mut self.records[block as usize].known;
        *known = known.saturating_add(1);
        if outcome.lookups.is_empty() {
            let key = digest.key(from);
            self.recents.0[key as usize % RECENT_OUTCOMES] = Recent {
                key,
                cycles: outcome.cycles,
                leaves: outcome.leaves,
            };
        }
        Some(outcome)
    }

    /// Notes that a block had to be run, and keeps its outcome if it has one that can come again.
    pub(crate) fn learn(
        &mut self,
        block: u32,
        from: StateId,
        digest: Digest,
        outcome: Option<Outcome<Cycles>>,
    ) {
        let block = block as usize;
        if self.records.len() <= block {
            self.records.resize(block + 1, Record::default());
        }
        self.records[block].unknown += 1;
        self.outcomes
            .extend(outcome.map(|outcome| ((from, digest), outcome)));
    }

    /// False for a block whose runs are seldom alike, such as one that reads all over a flash.
    #[inline]
    pub(crate) fn pays_for(&self, block: u32) -> bool {
        let record = self.records.get(block as usize);
        record.is_none_or(|record| record.unknown < TRIES || record.unknown < record.known / 4)
    }

    /// Forgets all states and outcomes if there are too many. No [`StateId`] may be kept.
    pub(crate) fn make_room(&mut self) {
        if self.outcomes.len().max(self.states.len()) >= MOST_OUTCOMES {
            self.states.clear();
            self.ids.clear();
            self.outcomes.clear();
            self.recents = Recents::default();
        }
    }
}
