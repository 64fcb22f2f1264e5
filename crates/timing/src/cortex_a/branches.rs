//! Foresees where a block leads: by the history of all branches, a stack of returns and a table of targets.

use super::op::{Branch, Op};
use super::table::Branches;

const RETURNS: usize = 8;
const TARGETS: usize = 256;
const MOST_CACHED_TARGETS: usize = 4;
/// From this value on, a counter of two bits expects its branch to be taken.
const TAKEN: u8 = 2;

/// What the end of a block does to the fetch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    RunsOn,
    /// The fetch stands for so many cycles, and goes on elsewhere.
    Foreseen {
        bubble: u8,
    },
    Mispredicted,
}

impl Ending {
    pub(super) fn code(self) -> u64 {
        match self {
            Self::RunsOn => 0,
            Self::Mispredicted => 1,
            Self::Foreseen { bubble } => 2 + u64::from(bubble),
        }
    }
}

/// One run of a branch.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) branch: Branch,
    /// The address after the branch, by which the predictor knows the branch.
    pub(super) after: u64,
    /// Where the branch led. `None` outside the window, where a caller is taken to be the expected one.
    pub(super) next: Option<u64>,
    pub(super) is_conditional: bool,
}

impl Turn {
    /// The run of a branch that led to `next`. `None` for an instruction that is no branch.
    #[inline(always)]
    pub(super) fn of(op: &Op, after: u64, next: Option<u64>) -> Option<Self> {
        Some(Self {
            branch: op.branch?,
            after,
            next,
            is_conditional: op.is_conditional,
        })
    }

    #[inline(always)]
    pub(super) fn is_taken(self) -> bool {
        !self.is_conditional || self.next != Some(self.after)
    }
}

#[derive(Hash)]
pub(super) struct Predictor {
    /// A bit for each of the latest conditional branches.
    history: u32,
    counters: Box<[u8]>,
    /// A ring of return addresses, whose latest is at `depth`.
    returns: [u64; RETURNS],
    depth: usize,
    targets: [u64; TARGETS],
    /// The branches whose first instructions are kept, the latest first.
    cached: [u64; MOST_CACHED_TARGETS],
}

impl Predictor {
    pub(super) fn new(core: &Branches) -> Self {
        Self {
            history: 0,
            counters: vec![TAKEN - 1; core.counters].into(),
            returns: [0; RETURNS],
            depth: 0,
            targets: [0; TARGETS],
            cached: [0; MOST_CACHED_TARGETS],
        }
    }

    /// Learns of one run of a branch.
    #[inline(always)]
    pub(super) fn ending(&mut self, core: &Branches, turn: Turn) -> Ending {
        let Turn {
            branch,
            after,
            next,
            ..
        } = turn;
        let place = (after / 4) as u32;
        let foresaw_the_way = !turn.is_conditional || self.foresees(core, place, turn.is_taken());
        if !turn.is_taken() {
            return if foresaw_the_way {
                Ending::RunsOn
            } else {
                Ending::Mispredicted
            };
        }
        if matches!(branch, Branch::Call | Branch::IndirectCall) {
            self.depth = (self.depth + 1) % RETURNS;
            self.returns[self.depth] = after;
        }
        let (foresaw_the_target, bubble) = match branch {
            Branch::Jump | Branch::Call => (true, self.direct_bubble(core, after)),
            Branch::IndirectJump | Branch::IndirectCall => {
                let known = &mut self.targets[place as usize % TARGETS];
                (
                    next.is_none_or(|next| std::mem::replace(known, next) == next),
                    core.indirect_bubble,
                )
            }
            Branch::Return => {
                let was_right = next.is_none_or(|next| {
                    let latest = self.depth;
                    self.depth = (latest + RETURNS - 1) % RETURNS;
                    self.returns[latest] == next
                });
                (was_right, core.direct_bubble)
            }
        };
        if foresaw_the_way && foresaw_the_target {
            Ending::Foreseen { bubble }
        } else {
            Ending::Mispredicted
        }
    }

    #[inline(always)]
    fn direct_bubble(&mut self, core: &Branches, after: u64) -> u8 {
        if self.cached[..core.cached_targets.min(MOST_CACHED_TARGETS)].contains(&after) {
            return 0;
        }
        let [first, second, third, _] = self.cached;
        self.cached = [after, first, second, third];
        core.direct_bubble
    }

    #[inline(always)]
    fn foresees(&mut self, core: &Branches, place: u32, is_taken: bool) -> bool {
        let counter =
            &mut self.counters[(place ^ self.history) as usize & (self.counters.len() - 1)];
        let was_right = (*counter >= TAKEN) == is_taken;
        *counter = if is_taken {
            (*counter + 1).min(3)
        } else {
            counter.saturating_sub(1)
        };
        self.history = (self.history << 1 | u32::from(is_taken)) & ((1 << core.history_bits) - 1);
        was_right
    }
}
