//! A chip's devices, as registers that keep what is written. A few that code computes with do more.

mod sio;

use barebench_board::{DeviceKind, Mcu};
use rustc_hash::{FxHashMap, FxHashSet};
use sio::Sio;

/// On a Raspberry Pi's chips, these two bits of an address make a write flip, set or clear bits.
const ATOMIC_BITS: u32 = 0x3000;
const ATOMIC_DEVICES: std::ops::Range<u32> = 0x4000_0000..0x6000_0000;

#[derive(Clone)]
pub(crate) struct Devices {
    words: FxHashMap<u32, u32>,
    /// The registers that no write and no guess changes.
    fixed: FxHashSet<u32>,
    /// The registers that have been given a value to end a wait.
    guessed: FxHashSet<u32>,
    has_atomic_aliases: bool,
    /// The SIO of a Raspberry Pi's chip, with its address.
    sio: Option<(u32, Sio)>,
    /// The address of a timer that counts microseconds.
    timer: Option<u32>,
    hertz: u64,
    has_read_a_guess: bool,
    /// The last register that was read, if it is one that a guess may change.
    pub(crate) last_read: Option<u32>,
    /// The address of the last access of any kind. It may lie inside a word, as some devices have a register in each byte.
    pub(crate) last_used: Option<u32>,
    /// How many writes have changed a register.
    pub(crate) changes: u64,
}

impl Devices {
    pub(crate) fn new(keys: &Mcu, hertz: u64) -> Self {
        let at = |kind| keys.devices.get(&kind).map(|address| address.0 as u32);
        let known = keys.reset_values.iter().chain(&keys.fixed_values);
        Self {
            words: known
                .map(|(address, &value)| (address.0 as u32, value))
                .collect(),
            fixed: keys
                .fixed_values
                .keys()
                .map(|address| address.0 as u32)
                .collect(),
            guessed: FxHashSet::default(),
            has_atomic_aliases: keys.atomic_aliases,
            sio: at(DeviceKind::RpSio).map(|address| (address, Sio::default())),
            timer: at(DeviceKind::RpTimer),
            hertz,
            has_read_a_guess: false,
            last_read: None,
            last_used: None,
            changes: 0,
        }
    }

    /// The word behind an address, and what the address makes of a write.
    fn register(&self, address: u32) -> (u32, u32) {
        let alias = if self.has_atomic_aliases && ATOMIC_DEVICES.contains(&address) {
            address & ATOMIC_BITS
        } else {
            0
        };
        ((address - alias) & !3, alias >> 12)
    }

    /// The stored value of a register that only keeps what is written.
    pub(crate) fn kept(&self, register: u32) -> u32 {
        self.words.get(&register).copied().unwrap_or(0)
    }

    /// Reads the whole word in which `address` lies.
    pub(crate) fn read(&mut self, address: u32, now: u64) -> u32 {
        let (register, _) = self.register(address);
        self.last_used = Some(register + address % 4);
        if self.fixed.contains(&register) {
            return self.kept(register);
        }
        let microseconds = (u128::from(now) * 1_000_000 / u128::from(self.hertz)) as u64;
        let of_timer = match self.timer.map(|timer| register.wrapping_sub(timer)) {
            Some(0x08 | 0x24) => Some((microseconds >> 32) as u32),
            Some(0x0c | 0x28) => Some(microseconds as u32),
            _ => None,
        };
        let of_sio = self
            .sio
            .as_mut()
            .and_then(|(start, sio)| sio.read(register.wrapping_sub(*start)));
        of_timer.or(of_sio).unwrap_or_else(|| {
            self.last_read = Some(register);
            self.has_read_a_guess = self.guessed.contains(&register);
            self.kept(register)
        })
    }

    /// Writes the bits of `mask`, in the word in which `address` lies.
    pub(crate) fn write(&mut self, address: u32, value: u32, mask: u32) {
        let (register, alias) = self.register(address);
        self.last_used = Some(register + address % 4);
        if self.fixed.contains(&register)
            || self
                .sio
                .as_mut()
                .is_some_and(|(start, sio)| sio.write(register.wrapping_sub(*start), value))
        {
            return;
        }
        let word = self.words.entry(register).or_default();
        let new = match alias {
            0 => *word & !mask | value,
            1 => *word ^ value,
            2 => *word | value,
            _ => *word & !value,
        };
        self.changes += u64::from(std::mem::replace(word, new) != new);
    }

    pub(crate) fn guess(&mut self, register: u32, value: u32) {
        self.words.insert(register, value);
        self.guessed.insert(register);
    }

    /// Whether the last read was of a register that has a guess in it.
    pub(crate) fn take_use_of_guess(&mut self) -> bool {
        std::mem::take(&mut self.has_read_a_guess)
    }
}
