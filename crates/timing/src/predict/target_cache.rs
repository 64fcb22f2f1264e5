//! A set-associative cache of branch targets, each with a counter of two bits.

const SETS: usize = 16;
const WAYS: usize = 4;

#[derive(Clone, Copy, Default, Hash)]
struct Entry {
    branch: u64,
    target: u64,
    /// From 0 to 3. The branch is expected to be taken from 2 on.
    confidence: u8,
}

/// The branch targets that a core remembers. Each set has its newest entry first.
#[derive(Hash)]
pub(crate) struct TargetCache([[Entry; WAYS]; SETS]);

impl TargetCache {
    pub(crate) fn new() -> Self {
        Self(Default::default())
    }

    /// Whether the cache predicted the branch at this address wrongly. The cache learns from the outcome.
    #[inline(always)]
    pub(crate) fn mispredicts(&mut self, branch: u64, is_taken: bool, target: u64) -> bool {
        let set = &mut self.0[branch as usize / 2 % SETS];
        let Some(entry) = set.iter_mut().find(|entry| entry.branch == branch) else {
            if is_taken {
                set.rotate_right(1);
                set[0] = Entry {
                    branch,
                    target,
                    confidence: 2,
                };
            }
            return is_taken;
        };
        let was_right =
            (entry.confidence >= 2) == is_taken && (!is_taken || entry.target == target);
        if is_taken {
            entry.target = target;
            entry.confidence = (entry.confidence + 1).min(3);
        } else {
            entry.confidence = entry.confidence.saturating_sub(1);
        }
        !was_right
    }
}
