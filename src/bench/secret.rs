//! Secrets of any length, in the forms that find leaks.

use super::seeds::mixed;
use super::wire::Pattern;

/// Gives the bytes of one secret: see
/// [`Bencher::with_secret_generator`](super::Bencher::with_secret_generator).
///
/// Half of the secrets are random. The others are all zeros, all ones, a single bit, or such that
/// any two draws, and the halves of each, are equal or differ in one byte. They are the same on
/// every run, and fit for nothing but tests.
#[derive(Debug)]
pub struct Secret {
    pattern: Pattern,
    /// The key from which the random bytes are derived.
    key: u64,
    draws: u32,
}

impl Secret {
    /// The secret whose number is `seed`. A seed of more than 32 bits stands for a random secret.
    #[doc(hidden)]
    pub fn new(seed: u64) -> Self {
        Self {
            pattern: u32::try_from(seed).map_or(Pattern::Random, Pattern::of),
            key: mixed(seed),
            draws: 0,
        }
    }

    /// Draws `N` bytes. `u64::from_le_bytes(secret.bytes())` draws a number.
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }

    /// Draws as many bytes as `bytes` holds.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        let (length, draw) = (bytes.len(), self.draws);
        self.draws = draw.wrapping_add(1);
        let random =
            |draw: u32, place: usize| mixed(self.key ^ u64::from(draw) << 32 ^ place as u64) as u8;
        let period = if length % 2 == 0 { length / 2 } else { length };
        for (place, byte) in bytes.iter_mut().enumerate() {
            *byte = match self.pattern {
                Pattern::Zeros => 0,
                Pattern::Ones => 0xff,
                Pattern::Random => random(draw, place),
                Pattern::Equal => random(0, place % period),
                Pattern::OneByteApart(from_end) => {
                    let is_odd_one = draw == 0 && length - 1 - place == from_end as usize % length;
                    random(0, place % period) ^ u8::from(is_odd_one)
                }
                Pattern::OneBit(bit) => u8::from(bit as usize / 8 % length == place) << (bit % 8),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_draws(number: u64) -> [[u8; 16]; 2] {
        let mut secret = Secret::new(number);
        [secret.bytes(), secret.bytes()]
    }

    fn differing(left: &[u8], right: &[u8]) -> usize {
        left.iter().zip(right).filter(|(a, b)| a != b).count()
    }

    #[test]
    fn the_first_eight_secrets_have_every_form() {
        assert_eq!(two_draws(0), [[0; 16]; 2]);
        assert_eq!(two_draws(1), [[0xff; 16]; 2]);
        assert_eq!(two_draws(5), [1u128.to_le_bytes(); 2]);
        for (number, apart) in [(3, 0), (7, 1)] {
            let [first, second] = two_draws(number);
            assert_eq!(differing(&first, &second), apart);
            assert_eq!(differing(&first[..8], &first[8..]), apart);
            assert!(differing(&first, &[first[0]; 16]) > 10);
        }
        let draws = [2, 4, 6, u64::MAX].map(two_draws);
        for pair in draws.as_flattened().windows(2) {
            assert!(differing(&pair[0], &pair[1]) > 13, "{pair:?}");
        }
    }

    #[test]
    fn every_bit_and_every_byte_has_its_turn() {
        let single = |round: u64| u128::from_le_bytes(two_draws(6 * round + 5)[0]);
        assert!((0..128u64).all(|bit| single(bit) == 1 << bit));
        for (round, place) in (0..16).zip((0..16).rev()) {
            let [first, second] = two_draws(6 * round + 7);
            assert_ne!(first[place], second[place]);
        }
        assert_eq!(Secret::new(7).bytes(), [0u8; 0]);
    }
}
