//! The counter sets.

use super::Config;
use crate::conformance::Work;
use core::ops::Range;

/// The extended set's mask.
pub const EXTENDED: u16 = 0x01;
/// The basic set's mask.
pub const BASIC: u16 = 0x02;
/// The problem-state set's mask.
pub const PROBLEM_STATE: u16 = 0x04;
/// The crypto set's mask.
pub const CRYPTO: u16 = 0x08;
/// The MT-diagnostic set's mask.
pub const MT_DIAGNOSTIC: u16 = 0x20;

struct Set {
    mask: u16,
    /// The number by which STCCTM names the set.
    code: u8,
    installed: Range<u16>,
    /// What the set's counters held before `cycles` and `instructions` were counted.
    preset: u64,
    cycles: u64,
    instructions: u64,
}

pub(super) struct Counters {
    sets: [Set; 5],
    /// The sets that LCCTL has no say over.
    always_on: u16,
    pub(super) authorised: u16,
    pub(super) enabled: u16,
    pub(super) active: u16,
    pub(super) dead: bool,
}

impl Counters {
    pub(super) fn new(config: &Config) -> Self {
        let Config { cfvn, csvn, .. } = *config;
        let last_extended = [159, 175, 255, 255, 255, 287][usize::from(csvn.min(6)) - 1];
        let sets = [
            (EXTENDED, 0, 128..last_extended + 1),
            (BASIC, 1, 0..6),
            (PROBLEM_STATE, 2, 32..if cfvn == 1 { 38 } else { 34 }),
            (CRYPTO, 3, 64..if csvn >= 6 { 84 } else { 80 }),
            (MT_DIAGNOSTIC, 5, 448..if csvn > 3 { 496 } else { 448 }),
        ];
        let always_on = MT_DIAGNOSTIC * u16::from(config.multithreading);
        Self {
            sets: sets.map(|(mask, code, installed)| Set {
                mask,
                code,
                installed,
                preset: 0,
                cycles: 0,
                instructions: 0,
            }),
            always_on,
            authorised: config.authorised,
            enabled: always_on & config.authorised,
            active: always_on & config.authorised,
            dead: false,
        }
    }

    pub(super) fn count(&mut self, work: Work) {
        let idle = if work.user { 0 } else { PROBLEM_STATE };
        for set in &mut self.sets {
            if set.mask & self.active & !idle != 0 && !self.dead {
                set.cycles = set.cycles.wrapping_add(work.cycles);
                set.instructions = set.instructions.wrapping_add(work.instructions);
            }
        }
    }

    pub(super) fn controls(&self) -> u64 {
        u64::from(self.enabled) << 16 | u64::from(self.active)
    }

    /// Loads LCCTL's controls. Gives false, and changes nothing, if they name a set that is not authorised.
    pub(super) fn load(&mut self, controls: u64) -> bool {
        assert_eq!(controls & !0x2f_002f, 0, "LCCTL with reserved bits");
        let enabled = (controls >> 16) as u16 & !MT_DIAGNOSTIC;
        let active = controls as u16 & !MT_DIAGNOSTIC;
        assert_eq!(active & !enabled, 0, "LCCTL starts a set that it disables");
        let allowed = enabled & !self.authorised == 0;
        if allowed {
            self.switch(enabled, active);
        }
        allowed
    }

    pub(super) fn authorise(&mut self, sets: u16) {
        self.authorised = sets;
        self.switch(self.enabled, self.active);
    }

    /// Enables and starts these sets. A set that is disabled loses its counts.
    fn switch(&mut self, enabled: u16, active: u16) {
        self.enabled = (enabled | self.always_on) & self.authorised;
        self.active = (active | self.always_on) & self.authorised;
        for set in &mut self.sets {
            if set.mask & self.enabled == 0 {
                set.preset = 0;
                set.cycles = 0;
                set.instructions = 0;
            }
        }
    }

    pub(super) fn preset(&mut self, value: u64) {
        for set in &mut self.sets {
            set.preset = value;
            set.cycles = 0;
            set.instructions = 0;
        }
    }

    /// A counter's value. `None` unless the counter is installed and its set is enabled.
    pub(super) fn value(&self, number: u16) -> Option<u64> {
        let set = self.sets.iter().find(|set| set.installed.contains(&number));
        let set = set.filter(|set| set.mask & self.enabled != 0)?;
        let counted = match number {
            0 | 32 => set.cycles,
            1 | 33 => set.instructions,
            _ if number & 0xf == 0xf => 0,
            _ => set.instructions.wrapping_mul(number.into()),
        };
        Some(set.preset.wrapping_add(counted))
    }

    /// The counters of the set with this STCCTM code.
    pub(super) fn numbers(&self, code: u8) -> Range<u16> {
        let set = self.sets.iter().find(|set| set.code == code);
        set.expect("STCCTM names no set").installed.clone()
    }
}
