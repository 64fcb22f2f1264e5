//! The divider and the spin locks in the SIO of an RP2040. An RP2350 has the locks at the same place.

const UNSIGNED_DIVIDEND: u32 = 0x60;
const UNSIGNED_DIVISOR: u32 = 0x64;
const SIGNED_DIVIDEND: u32 = 0x68;
const SIGNED_DIVISOR: u32 = 0x6c;
const QUOTIENT: u32 = 0x70;
const REMAINDER: u32 = 0x74;
const DIVIDER_STATUS: u32 = 0x78;
const LOCK_STATE: u32 = 0x5c;
const LOCKS: std::ops::Range<u32> = 0x100..0x180;

#[derive(Clone, Default)]
pub(super) struct Sio {
    dividend: u32,
    divisor: u32,
    quotient: u32,
    remainder: u32,
    /// A division has been started whose quotient has not been read.
    is_dirty: bool,
    /// A bit for each lock that is taken.
    locks: u32,
}

fn lock_at(offset: u32) -> u32 {
    1 << ((offset - LOCKS.start) / 4)
}

impl Sio {
    /// Reads a register of the SIO. `None` for one that only keeps what is written.
    pub(super) fn read(&mut self, offset: u32) -> Option<u32> {
        Some(match offset {
            UNSIGNED_DIVIDEND | SIGNED_DIVIDEND => self.dividend,
            UNSIGNED_DIVISOR | SIGNED_DIVISOR => self.divisor,
            QUOTIENT => {
                self.is_dirty = false;
                self.quotient
            }
            REMAINDER => self.remainder,
            // Code waits out the divider's eight cycles by itself, so it is always ready.
            DIVIDER_STATUS => 1 | u32::from(self.is_dirty) << 1,
            LOCK_STATE => self.locks,
            _ if LOCKS.contains(&offset) => {
                let won = lock_at(offset) & !self.locks;
                self.locks |= won;
                won
            }
            _ => return None,
        })
    }

    /// Writes a register of the SIO. False for one that only keeps what is written.
    pub(super) fn write(&mut self, offset: u32, value: u32) -> bool {
        match offset {
            UNSIGNED_DIVIDEND | SIGNED_DIVIDEND => {
                self.divide(value, self.divisor, offset == SIGNED_DIVIDEND)
            }
            UNSIGNED_DIVISOR | SIGNED_DIVISOR => {
                self.divide(self.dividend, value, offset == SIGNED_DIVISOR)
            }
            QUOTIENT => {
                self.quotient = value;
                self.is_dirty = true;
            }
            REMAINDER => {
                self.remainder = value;
                self.is_dirty = true;
            }
            _ if LOCKS.contains(&offset) => self.locks &= !lock_at(offset),
            _ => return false,
        }
        true
    }

    fn divide(&mut self, dividend: u32, divisor: u32, is_signed: bool) {
        let widened = |value: u32| {
            if is_signed {
                i64::from(value.cast_signed())
            } else {
                value.into()
            }
        };
        let (quotient, remainder) = match (widened(dividend), widened(divisor)) {
            (dividend, 0) => (if dividend < 0 { 1 } else { -1 }, dividend),
            (dividend, divisor) => (dividend / divisor, dividend % divisor),
        };
        *self = Self {
            dividend,
            divisor,
            quotient: quotient as u32,
            remainder: remainder as u32,
            is_dirty: true,
            locks: self.locks,
        };
    }
}
