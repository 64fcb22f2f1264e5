//! The seeds of [`Action::Secrets`](crate::Action::Secrets), which the image and its runner both need.

/// The first windows all have seed 0: a warm-up, the reference, and a control which shows
/// that the body repeats itself when the secret does.
pub const SAME_SECRET_WINDOWS: u32 = 3;

/// The seed of the secret in window number `window`.
///
/// Seed 0 is followed by all ones. In each run of 256 seeds after that, every byte takes every
/// value, so that a comparison of any one byte with a constant goes both ways.
pub fn secret_seed(window: u32) -> u64 {
    let Some(index) = window.checked_sub(SAME_SECRET_WINDOWS + 1) else {
        return if window < SAME_SECRET_WINDOWS {
            0
        } else {
            u64::MAX
        };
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
        assert_eq!([0, 1, 2, 3].map(secret_seed), [0, 0, 0, u64::MAX]);
    }

    #[test]
    fn every_byte_takes_every_value() {
        for first in [4, 260] {
            let mut seen = [[false; 256]; 8];
            for window in first..first + 256 {
                for (position, byte) in secret_seed(window).to_le_bytes().into_iter().enumerate() {
                    seen[position][usize::from(byte)] = true;
                }
            }
            assert_eq!(seen, [[true; 256]; 8]);
        }
        assert_ne!(secret_seed(4), secret_seed(260));
    }
}
