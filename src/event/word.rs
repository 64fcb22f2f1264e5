//! One event from one word, for firmware that has no room for the parser and the catalogs.
//!
//! Names are kept as hashes. A word that is no name passes for one about once in 10^15 tries.

use super::generic::ALIASES;
use super::{CounterSet, Event, Family, Generic, What};

const GENERICS: usize = Generic::ALL.len();
/// Each name's hash, with its event's number in the low byte.
const HASHED: [u64; GENERICS + ALIASES.len()] = {
    let mut all = [0; GENERICS + ALIASES.len()];
    let mut place = 0;
    while place < all.len() {
        let (name, generic) = match place.checked_sub(GENERICS) {
            Some(alias) => ALIASES[alias],
            None => (Generic::ALL[place].name(), Generic::ALL[place]),
        };
        all[place] = hash(name.as_bytes()) | generic as u64;
        place += 1;
    }
    all
};
/// The hashed names of the DWT's counters, in the order of their numbers.
const DWT: [u64; 6] = [
    hash(b"CYCCNT"),
    hash(b"CPICNT"),
    hash(b"EXCCNT"),
    hash(b"SLEEPCNT"),
    hash(b"LSUCNT"),
    hash(b"FOLDCNT"),
];
/// Two names for counter 0, then two for counter 2.
const RISCV: [u64; 4] = [
    hash(b"MCYCLE"),
    hash(b"CYCLE"),
    hash(b"MINSTRET"),
    hash(b"INSTRET"),
];

/// The upper 56 bits of FNV-1a, whatever the letter case.
const fn hash(mut name: &[u8]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    while let [first, rest @ ..] = name {
        hash = (hash ^ first.to_ascii_lowercase() as u64).wrapping_mul(0x100_0000_01b3);
        name = rest;
    }
    // The last letter has yet to affect most of the upper 56 bits, so mix once more.
    hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) & !0xff
}

fn raw(word: &[u8]) -> Option<u64> {
    let ([b'r' | b'R', b'0', b'x' | b'X', digits @ ..] | [b'r' | b'R', digits @ ..]) = word else {
        return None;
    };
    let append =
        |number: u64, &digit| Some(number << 4 | u64::from(char::from(digit).to_digit(16)?));
    digits
        .iter()
        .try_fold(0, append)
        .filter(|_| (1..=16).contains(&digits.len()))
}

impl Event {
    /// A generic name, a counter's name on a Cortex-M or on RISC-V, or a raw number as in `r1f`.
    #[doc(hidden)]
    #[inline]
    pub fn of_word(word: &[u8], family: Family) -> Option<Self> {
        let word = word.trim_ascii();
        let hashed = hash(word);
        let native = |config, extra| {
            Self::new(What::Native {
                family,
                config,
                extra,
            })
        };
        let place = |names: &[u64]| names.iter().position(|&name| name == hashed);
        match (family, raw(word)) {
            (_, Some(number)) => return Some(native(number, 0)),
            (Family::CortexM, _) if let Some(number) = place(&DWT) => {
                return Some(native(number as u64, 0));
            }
            (Family::RiscV, _) if let Some(place) = place(&RISCV) => {
                let counter = place as u8 & 2;
                return Some(Self {
                    counters: CounterSet::only(counter),
                    ..native(counter.into(), 1)
                });
            }
            _ => {}
        }
        let found = HASHED.iter().find(|&&name| name & !0xff == hashed)?;
        Generic::from_code(found & 0xff).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn none_of_a_million_other_words_passes_for_a_name() {
        assert_eq!(
            Event::of_word(b" Cycles", Family::CortexM),
            Some(Generic::Cycles.into())
        );
        for number in 0..1_000_000_u32 {
            let word = [0, 4, 8, 12, 16].map(|shift| b'0' + (number >> shift & 15) as u8);
            assert_eq!(Event::of_word(&word, Family::CortexM), None);
        }
    }
}
