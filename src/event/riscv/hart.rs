//! What is known of a hart from its ID registers: which events it has, and on which counters.

use super::{Event, MPCCR, sbi};
use crate::event::{Family, Generic, Identity};

/// What a RISC-V [`Identity`] holds, in words 0 to 4.
#[derive(Clone, Copy)]
pub(crate) struct Hart {
    pub(crate) vendor: u32,
    /// The low halves of `marchid` and `mimpid`. In machine mode the top bit of `marchid`, which
    /// marks a number as the vendor's own, stays the top bit.
    pub(crate) architecture: u32,
    pub(crate) implementation: u32,
    /// The bits of an `mhpmevent` that can select an event.
    pub(crate) selector_bits: u32,
    pub(crate) access: Access,
}

/// How a driver reaches the counters. The numbers travel in captures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Through the standard registers of machine mode.
    Machine = 0,
    /// From supervisor mode, through the firmware.
    Sbi = 1,
    /// Through the registers of the ESP32-C3 family.
    Espressif = 2,
}

/// The cores whose events are known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Design {
    Qemu,
    Ibex,
    Cv32e40p,
    Espressif,
    Other,
}

const QEMU_DTLB_LOAD_MISS: u64 = 0x1_0019;
const QEMU_DTLB_STORE_MISS: u64 = 0x1_001b;
const QEMU_ITLB_MISS: u64 = 0x1_0021;

/// The events on which Ibex, CV32E40P and Espressif's core agree. All three give each event a bit.
mod bit {
    pub(super) const FETCH_WAIT: u64 = 1 << 4;
    pub(super) const LOAD: u64 = 1 << 5;
    pub(super) const STORE: u64 = 1 << 6;
    pub(super) const JUMP: u64 = 1 << 7;
    pub(super) const BRANCH: u64 = 1 << 8;
    pub(super) const BRANCH_TAKEN: u64 = 1 << 9;
}
const IBEX_DATA_WAIT: u64 = 1 << 3;

impl Hart {
    /// The `marchid` that is registered for QEMU.
    pub(crate) const QEMU: u32 = 42;

    /// Whether the hart is QEMU's. That has no vendor, and gives its registered number or its version in both
    /// ID registers.
    pub(crate) fn is_qemu(self) -> bool {
        let is_version = (7..100).contains(&(self.implementation >> 16));
        self.vendor == 0
            && (self.architecture == Self::QEMU
                || (is_version && self.architecture == self.implementation))
    }

    pub(crate) fn design(self) -> Design {
        match (self.access, self.vendor, self.architecture) {
            (Access::Espressif, ..) => Design::Espressif,
            _ if self.is_qemu() => Design::Qemu,
            // Whoever puts Ibex on a chip sets the vendor.
            (Access::Machine, _, 22) => Design::Ibex,
            (Access::Machine, 0x602, 4) => Design::Cv32e40p,
            _ => Design::Other,
        }
    }

    /// The event as this hart counts it, on the counters that can. None if it has no such event.
    pub(crate) fn adapt(self, event: Event) -> Option<Event> {
        let design = self.design();
        let event = match design {
            Design::Espressif => event.as_bit().on(MPCCR),
            _ => event,
        };
        let Some(selector) = event.selector else {
            return Some(event);
        };
        let top_bit = selector.checked_ilog2()?;
        // What several bits count is undefined, or is less than their sum.
        let is_one_bit = selector.is_power_of_two();
        match design {
            _ if self.access == Access::Sbi => sbi::is_valid(selector).then_some(event),
            Design::Ibex => {
                (is_one_bit && (3..=12).contains(&top_bit)).then(|| event.on(top_bit as u8))
            }
            Design::Cv32e40p => (is_one_bit && top_bit <= 15).then_some(event),
            Design::Espressif => (is_one_bit && top_bit <= 10).then_some(event),
            Design::Qemu | Design::Other => (top_bit < self.selector_bits).then_some(event),
        }
    }

    /// Whether an event that [`adapt`](Self::adapt) took is known to count, so that its 0 is true.
    pub(crate) fn vouches_for(self, selector: u64) -> bool {
        match self.design() {
            // The firmware refuses a standard event that the hart lacks.
            _ if self.access == Access::Sbi => sbi::is_standard(selector),
            Design::Qemu => matches!(
                selector,
                1 | 2 | QEMU_DTLB_LOAD_MISS | QEMU_DTLB_STORE_MISS | QEMU_ITLB_MISS
            ),
            Design::Ibex | Design::Espressif => true,
            // The events from bit 11 up are wired only in a cluster, or to a floating-point unit.
            Design::Cv32e40p => selector < 1 << 11,
            Design::Other => false,
        }
    }

    /// The event for a generic one, and whether it counts just that.
    pub(crate) fn generic(self, generic: Generic) -> Option<(Event, bool)> {
        let (selector, exact) = match (generic, self.design()) {
            (Generic::Cycles, _) => return Some((self.adapt(Event::CYCLES)?, true)),
            (Generic::Instructions, _) => return Some((self.adapt(Event::INSTRUCTIONS)?, true)),
            _ if self.access == Access::Sbi => (sbi::selector(generic)?, true),
            (Generic::DtlbLoadMisses, Design::Qemu) => (QEMU_DTLB_LOAD_MISS, true),
            (Generic::DtlbStoreMisses, Design::Qemu) => (QEMU_DTLB_STORE_MISS, true),
            (Generic::ItlbLoadMisses, Design::Qemu) => (QEMU_ITLB_MISS, true),
            (_, Design::Qemu | Design::Other) => return None,
            (Generic::Loads, _) => (bit::LOAD, true),
            (Generic::Stores, _) => (bit::STORE, true),
            (Generic::UnconditionalBranches, _) => (bit::JUMP, true),
            (Generic::ConditionalBranches, _) => (bit::BRANCH, true),
            (Generic::BranchesTaken, _) => (bit::BRANCH_TAKEN, true),
            // Jumps are left out.
            (Generic::Branches, _) => (bit::BRANCH, false),
            (Generic::MemoryStalls, Design::Ibex) => (IBEX_DATA_WAIT, true),
            (Generic::StalledCyclesFrontend, Design::Ibex) => (bit::FETCH_WAIT, true),
            // The wait after a jump or a branch is left out.
            (Generic::StalledCyclesFrontend, Design::Cv32e40p) => (bit::FETCH_WAIT, false),
            _ => return None,
        };
        Some((self.adapt(Event::new(selector))?, exact))
    }
}

impl From<Hart> for Identity {
    fn from(hart: Hart) -> Self {
        let mut words = [0; 8];
        words[0] = hart.vendor;
        words[1] = hart.architecture;
        words[2] = hart.implementation;
        words[3] = hart.selector_bits;
        words[4] = hart.access as u32;
        let family = Family::RiscV;
        Self { family, words }
    }
}

impl From<&Identity> for Hart {
    fn from(identity: &Identity) -> Self {
        let [
            vendor,
            architecture,
            implementation,
            selector_bits,
            access,
            ..,
        ] = identity.words;
        Self {
            vendor,
            architecture,
            implementation,
            selector_bits,
            access: match access {
                1 => Access::Sbi,
                2 => Access::Espressif,
                _ => Access::Machine,
            },
        }
    }
}
