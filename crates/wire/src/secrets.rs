//! The secrets of [`Action::Secrets`](crate::Action::Secrets), which the image and its runner both need.

/// The form of a secret that barebench makes itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Every bit is 0.
    Zeros,
    /// Every bit is 1.
    Ones,
    /// Well-mixed bytes.
    Random,
    /// Each draw gives the same random bytes, and its halves are equal.
    Equal,
    /// Like `Equal`, except that one byte of the first draw differs, this far from its end.
    OneByteApart(u32),
    /// Each draw has only the bit with this number.
    OneBit(u32),
}

impl Pattern {
    /// The form of the secret with this number, counting from 0.
    pub fn of(number: u32) -> Self {
        match (number, number / 6, number % 6) {
            (0, ..) => Self::Zeros,
            (1, ..) => Self::Ones,
            (_, _, 3) => Self::Equal,
            (_, round, 5) => Self::OneBit(round),
            (_, round, 1) => Self::OneByteApart(round - 1),
            _ => Self::Random,
        }
    }
}

/// The seed of the secret with this number, counting from 0.
///
/// Seed 0 is followed by all ones. In each run of 256 seeds after that, every byte takes every
/// value, so that a comparison of any one byte with a constant goes both ways. The 64 single bits
/// come after the first run.
pub fn secret_seed(number: u32) -> u64 {
    let index = match number {
        0 => return 0,
        1 => return u64::MAX,
        2..258 => number - 2,
        258..322 => return 1 << (number - 258),
        _ => number - 66,
    };
    let mut key = u64::from(index >> 8);
    u64::from_le_bytes(core::array::from_fn(|_| {
        key = (key ^ key >> 29)
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let [.., offset, factor, mask] = key.to_le_bytes();
        // Each step permutes the 256 values.
        let byte = (index as u8).wrapping_add(offset).wrapping_mul(factor | 1);
        (byte ^ byte >> 4).wrapping_mul(0x6d) ^ mask
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extremes_come_first() {
        assert_eq!([0, 1, 258, 321].map(secret_seed), [0, u64::MAX, 1, 1 << 63]);
    }

    #[test]
    fn every_byte_takes_every_value() {
        for first in [2, 322] {
            let mut seen = [[false; 256]; 8];
            for number in first..first + 256 {
                for (position, byte) in secret_seed(number).to_le_bytes().into_iter().enumerate() {
                    seen[position][usize::from(byte)] = true;
                }
            }
            assert_eq!(seen, [[true; 256]; 8]);
        }
        assert_ne!(secret_seed(2), secret_seed(322));
    }
}
