//! Which exceptions are enabled, pending and active, and how urgent each is.

use super::{FIRST_INTERRUPT, HARD_FAULT, NMI, PEND_SV, SUPERVISOR_CALL, SYSTICK};

const EXCEPTIONS: usize = 256;

const SET_ENABLED: u32 = 0xe000_e100;
const CLEAR_ENABLED: u32 = 0xe000_e180;
const SET_PENDING: u32 = 0xe000_e200;
const CLEAR_PENDING: u32 = 0xe000_e280;
const ACTIVE: u32 = 0xe000_e300;
const INTERRUPT_PRIORITIES: u32 = 0xe000_e400;
/// Where the priority of exception 0 would be.
const SYSTEM_PRIORITIES: u32 = 0xe000_ed14;

/// A set of exceptions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Exceptions([u128; 2]);

impl Exceptions {
    pub(crate) fn has(self, exception: u16) -> bool {
        self.0
            .get(usize::from(exception / 128))
            .is_some_and(|half| half >> (exception % 128) & 1 == 1)
    }

    pub(crate) fn set(&mut self, exception: u16, is_in: bool) {
        if let Some(half) = self.0.get_mut(usize::from(exception / 128)) {
            *half = *half & !(1 << (exception % 128)) | u128::from(is_in) << (exception % 128);
        }
    }

    pub(crate) fn insert(&mut self, exception: u16) {
        self.set(exception, true);
    }

    /// The exceptions in the set, from the lowest number.
    pub(crate) fn iter(mut self) -> impl Iterator<Item = u16> {
        std::iter::from_fn(move || {
            let half = self.0.iter().position(|&half| half != 0)?;
            let lowest = (128 * half as u32 + self.0[half].trailing_zeros()) as u16;
            self.set(lowest, false);
            Some(lowest)
        })
    }
}

#[derive(Clone)]
pub(crate) struct Nvic {
    pub(crate) enabled: Exceptions,
    pub(crate) pending: Exceptions,
    pub(crate) active: Exceptions,
    priorities: [u8; EXCEPTIONS],
    /// The bits of a priority that the chip has.
    pub(crate) priority_mask: u8,
    /// The highest bit of a priority that does not decide which exception preempts which.
    pub(crate) grouping: u8,
}

impl Nvic {
    pub(crate) const INTERRUPTS: u16 = EXCEPTIONS as u16 - FIRST_INTERRUPT;

    pub(super) fn new(priority_bits: u8) -> Self {
        let mut enabled = Exceptions::default();
        for exception in [NMI, HARD_FAULT, SUPERVISOR_CALL, PEND_SV, SYSTICK] {
            enabled.insert(exception);
        }
        Self {
            enabled,
            pending: Exceptions::default(),
            active: Exceptions::default(),
            priorities: [0; EXCEPTIONS],
            priority_mask: !0xff_u8.unbounded_shr(priority_bits.into()),
            grouping: 0,
        }
    }

    /// The priority of an exception. A lower priority is more urgent.
    fn priority(&self, exception: u16) -> i16 {
        match exception {
            NMI => -2,
            HARD_FAULT => -1,
            _ => self.priorities[usize::from(exception) % EXCEPTIONS].into(),
        }
    }

    /// The part of a priority that decides which exception preempts which.
    pub(crate) fn group(&self, priority: i16) -> i16 {
        if priority < 0 {
            priority
        } else {
            priority & !((2 << self.grouping) - 1)
        }
    }

    pub(crate) fn group_of(&self, exception: u16) -> i16 {
        self.group(self.priority(exception))
    }

    /// The most urgent of the exceptions that are pending and enabled.
    pub(crate) fn most_urgent(&self) -> Option<u16> {
        self.pending
            .iter()
            .filter(|&exception| self.enabled.has(exception))
            .min_by_key(|&exception| self.priority(exception))
    }

    /// The exception whose priority is the first byte of the word at an address, if that word has any.
    fn first_with_priority(address: u32) -> Option<usize> {
        match address {
            SYSTEM_PRIORITIES.. => Some((address - SYSTEM_PRIORITIES) as usize),
            INTERRUPT_PRIORITIES.. => {
                Some((address - INTERRUPT_PRIORITIES) as usize + usize::from(FIRST_INTERRUPT))
            }
            _ => None,
        }
    }

    /// Each bit of the word at an address, with the exception that it stands for.
    fn bits_at(address: u32) -> impl Iterator<Item = (u32, u16)> {
        (0..32).zip(FIRST_INTERRUPT + (address % 0x80 * 8) as u16..)
    }

    pub(super) fn read(&self, address: u32) -> u32 {
        if let Some(first) = Self::first_with_priority(address) {
            return u32::from_le_bytes(std::array::from_fn(|byte| self.priorities[first + byte]));
        }
        let set = match address & !0x7f {
            SET_ENABLED | CLEAR_ENABLED => self.enabled,
            SET_PENDING | CLEAR_PENDING => self.pending,
            ACTIVE => self.active,
            _ => return 0,
        };
        Self::bits_at(address)
            .map(|(bit, exception)| u32::from(set.has(exception)) << bit)
            .sum()
    }

    pub(super) fn write(&mut self, address: u32, value: u32, mask: u32) {
        if let Some(first) = Self::first_with_priority(address) {
            let merged = (self.read(address) & !mask | value).to_le_bytes();
            self.priorities[first..][..4]
                .copy_from_slice(&merged.map(|priority| priority & self.priority_mask));
            return;
        }
        let set = match address & !0x7f {
            SET_ENABLED | CLEAR_ENABLED => &mut self.enabled,
            SET_PENDING | CLEAR_PENDING => &mut self.pending,
            _ => return,
        };
        for (_, exception) in Self::bits_at(address).filter(|(bit, _)| value >> bit & 1 == 1) {
            set.set(
                exception,
                matches!(address & !0x7f, SET_ENABLED | SET_PENDING),
            );
        }
    }
}
