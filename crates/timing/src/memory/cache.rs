//! A set-associative cache that evicts the line used least recently.

use barebench_board::Cache as Shape;

/// The bit of an entry that says that its line has been written.
const DIRTY: u64 = 1;
/// With more ways than this, it is quicker to search a set first and then move its entries at once.
const FEW_WAYS: usize = 16;

/// What a use of one line came to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lookup {
    Hit,
    /// A miss, with the address of the line that had to make room if that must be written back.
    Miss {
        written_back: Option<u64>,
    },
}

/// The entry of a line that has not been written. An empty way has the entry 0.
#[inline(always)]
fn entry(line: u64) -> u64 {
    (line + 1) << 1
}

#[derive(Hash)]
pub(crate) struct Cache {
    line_shift: u32,
    sets: u64,
    ways: usize,
    /// The entries, set after set. Each set has its most recently used line first.
    lines: Vec<u64>,
}

impl Cache {
    /// An empty cache. The shape has been checked.
    pub(crate) fn new(shape: Shape) -> Self {
        let (bytes, ways, line) = (shape.bytes.0, shape.ways, shape.line);
        Self {
            line_shift: line.trailing_zeros(),
            sets: bytes / line / ways,
            ways: ways as usize,
            lines: vec![0; (bytes / line) as usize],
        }
    }

    pub(crate) fn empty(&mut self) {
        self.lines.fill(0);
    }

    pub(crate) fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub(crate) fn line_bytes(&self) -> u64 {
        1 << self.line_shift
    }

    /// The fewest lines that can hold this many bytes.
    #[inline]
    pub(crate) fn lines_for(&self, bytes: u64) -> u64 {
        (bytes + self.line_bytes() - 1) >> self.line_shift
    }

    /// The first address of each line that holds a part of these bytes.
    #[inline]
    pub(crate) fn lines_of(&self, address: u64, size: u64) -> impl Iterator<Item = u64> + use<> {
        let shift = self.line_shift;
        let last = address.saturating_add(size.saturating_sub(1));
        (address >> shift..(last >> shift) + 1).map(move |line| line << shift)
    }

    #[inline]
    fn set_of(&mut self, line: u64) -> &mut [u64] {
        // A division is slow, and nearly every cache can do without.
        let set = if self.sets.is_power_of_two() {
            line & (self.sets - 1)
        } else {
            line % self.sets
        };
        &mut self.lines[set as usize * self.ways..][..self.ways]
    }

    /// Whether using these bytes is sure to change nothing: they lie in one line, which was used last in its
    /// set, and is already dirty if they are stored. False proves nothing.
    #[inline(always)]
    pub(crate) fn used_last(&self, address: u64, size: u64, is_store: bool) -> bool {
        let line = address >> self.line_shift;
        // With a number of sets that is no power of two this is another set, which cannot have the line.
        let first_way = self
            .lines
            .get((line & (self.sets - 1)) as usize * self.ways);
        first_way.is_some_and(|way| way | u64::from(!is_store) == entry(line) | DIRTY)
            && address.wrapping_add(size - 1) >> self.line_shift == line
    }

    /// Reads the line that holds an address, and says whether it had to be fetched.
    #[inline]
    pub(crate) fn misses(&mut self, address: u64) -> bool {
        self.look_up(address, false) != Lookup::Hit
    }

    /// Reads or writes the line that holds an address.
    #[inline]
    pub(crate) fn look_up(&mut self, address: u64, is_store: bool) -> Lookup {
        let (line, line_shift) = (address >> self.line_shift, self.line_shift);
        let set = self.set_of(line);
        let mut displaced = entry(line) | u64::from(is_store);
        if set.len() > FEW_WAYS {
            let way = set
                .iter()
                .position(|&way| way & !DIRTY == entry(line))
                .unwrap_or(set.len() - 1);
            let old = set[way];
            set.copy_within(..way, 1);
            set[0] = displaced;
            displaced = old;
        } else {
            for way in set.iter_mut() {
                displaced = std::mem::replace(way, displaced);
                if displaced & !DIRTY == entry(line) {
                    break;
                }
            }
        }
        if displaced & !DIRTY == entry(line) {
            set[0] |= displaced;
            return Lookup::Hit;
        }
        Lookup::Miss {
            written_back: (displaced & DIRTY != 0).then(|| ((displaced >> 1) - 1) << line_shift),
        }
    }

    /// Says whether the line that holds an address was dirty, and leaves it clean, or else removes it.
    pub(crate) fn clean(&mut self, address: u64, removes: bool) -> bool {
        let line = address >> self.line_shift;
        let set = self.set_of(line);
        let Some(way) = set.iter().position(|&way| way & !DIRTY == entry(line)) else {
            return false;
        };
        let was_dirty =
            std::mem::replace(&mut set[way], if removes { 0 } else { entry(line) }) & DIRTY != 0;
        if removes {
            set[way..].rotate_left(1);
        }
        was_dirty
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        /// The definition of LRU: a line hits if fewer than `ways` others of its set came between.
        #[test]
        fn a_miss_follows_from_the_reuse_distance(
            sets in 1..6u64,
            ways in prop_oneof![1..5u64, 17..20u64],
            addresses in prop::collection::vec(0..512u64, 0..200),
        ) {
            let mut cache = Cache::new(format!("{},{ways},16", sets * ways * 16).parse().unwrap());
            let lines: Vec<u64> = addresses.iter().map(|address| address / 16).collect();
            for (now, &line) in lines.iter().enumerate() {
                let hit = lines[..now].iter().rposition(|&earlier| earlier == line).is_some_and(|then| {
                    let rivals = lines[then + 1..now].iter().filter(|&other| other % sets == line % sets);
                    rivals.collect::<std::collections::HashSet<_>>().len() < ways as usize
                });
                prop_assert_eq!(cache.misses(addresses[now]), !hit);
            }
        }
    }
}
