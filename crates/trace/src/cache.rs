//! A set-associative cache that evicts the line used least recently.

use crate::Error;
use std::fmt;
use std::str::FromStr;

/// The model keeps a word for each line.
const MAX_LINES: u64 = 1 << 22;
/// The model searches a set line by line.
const MAX_WAYS: u64 = 1024;

/// The shape of one cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    bytes: u64,
    ways: u64,
    line: u64,
}

/// The caches of a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caches {
    /// The first-level instruction cache.
    pub l1i: Geometry,
    /// The first-level data cache.
    pub l1d: Geometry,
    /// The last level, which both share.
    pub ll: Geometry,
}

impl Geometry {
    /// A cache of `bytes` in all, with `ways` lines of `line` bytes in each set.
    pub fn new(bytes: u64, ways: u64, line: u64) -> Result<Self, Error> {
        let reason = if !line.is_power_of_two() || !(4..=4096).contains(&line) {
            "the line must be a power of two from 4 to 4096 bytes"
        } else if !(1..=MAX_WAYS).contains(&ways) {
            "there must be 1 to 1024 ways"
        } else if bytes == 0 || !bytes.is_multiple_of(ways * line) {
            "the size must be a positive multiple of the ways times the line"
        } else if bytes / line > MAX_LINES {
            "the model holds at most 4194304 lines"
        } else {
            return Ok(Self { bytes, ways, line });
        };
        Err(Error::Geometry {
            given: format!("{bytes},{ways},{line}"),
            reason,
        })
    }
}

/// Reads `SIZE,WAYS,LINE`, where the size may end in K or M.
impl FromStr for Geometry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers: Option<Vec<u64>> = text.split(',').map(parse_size).collect();
        match numbers.as_deref() {
            Some(&[bytes, ways, line]) => Self::new(bytes, ways, line),
            _ => Err(Error::Geometry {
                given: text.to_owned(),
                reason: "write SIZE,WAYS,LINE, such as 32K,8,64",
            }),
        }
    }
}

fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[digits.len()..] {
        "" | "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        _ => return None,
    };
    digits.trim_end().parse::<u64>().ok()?.checked_mul(unit)
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.bytes {
            bytes if bytes.is_multiple_of(1 << 20) => write!(f, "{}M", bytes >> 20),
            bytes if bytes.is_multiple_of(1 << 10) => write!(f, "{}K", bytes >> 10),
            bytes => write!(f, "{bytes}"),
        }?;
        write!(f, ",{},{}", self.ways, self.line)
    }
}

pub(crate) struct Cache {
    line_shift: u32,
    sets: u64,
    ways: usize,
    /// Set after set, the most recently used first. A line is stored as its number plus 1.
    lines: Vec<u64>,
}

impl Cache {
    pub(crate) fn new(Geometry { bytes, ways, line }: Geometry) -> Self {
        Self {
            line_shift: line.trailing_zeros(),
            sets: bytes / line / ways,
            ways: ways as usize,
            lines: vec![0; (bytes / line) as usize],
        }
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

    /// Uses the line that holds an address, and says whether it had to be fetched.
    #[inline]
    pub(crate) fn misses(&mut self, address: u64) -> bool {
        let line = address >> self.line_shift;
        let set = &mut self.lines[(line % self.sets) as usize * self.ways..][..self.ways];
        let mut displaced = line + 1;
        for way in set {
            displaced = std::mem::replace(way, displaced);
            if displaced == line + 1 {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn a_geometry_reads_as_people_type_it() {
        for text in ["32768,8,64", "32K,8,64", " 32 KiB, 8, 64B ", "32kb,8,64"] {
            assert_eq!(text.parse::<Geometry>().unwrap().to_string(), "32K,8,64");
        }
        assert_eq!("3M,12,64".parse::<Geometry>().unwrap().bytes, 3 << 20);
    }

    #[test]
    fn an_impossible_geometry_names_its_fault() {
        for (text, fault) in [
            ("32K,8", "SIZE,WAYS,LINE"),
            ("32é,8,64", "SIZE,WAYS,LINE"),
            ("99999999999999999M,8,64", "SIZE,WAYS,LINE"),
            ("32K,8,48", "power of two"),
            ("32K,0,64", "ways"),
            ("32K,3,64", "multiple"),
            ("0,8,64", "multiple"),
            ("4096M,8,64", "at most"),
        ] {
            let error = text.parse::<Geometry>().unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        /// The definition of LRU: a line hits if fewer than `ways` others of its set came between.
        #[test]
        fn a_miss_follows_from_the_reuse_distance(
            sets in 1..6u64,
            ways in 1..5u64,
            addresses in prop::collection::vec(0..512u64, 0..200),
        ) {
            let mut cache = Cache::new(Geometry::new(sets * ways * 16, ways, 16).unwrap());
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
