//! Where a core's selectors, counters and global registers are.

use crate::event::CounterSet;
use crate::event::x86::{Processor, Vendor, selector};

/// The general counters that have an address on every version. Later ones are left alone.
pub(super) const MAX_GENERAL: u8 = 8;
pub(super) const PEBS_ENABLE: u32 = 0x3f1;

const INTEL_COUNTERS: u32 = 0xc1;
const INTEL_FULL_WIDTH_COUNTERS: u32 = 0x4c1;

/// The registers that act on a group of counters together, one bit a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Global {
    pub(super) control: u32,
    pub(super) status: u32,
    pub(super) clear_status: u32,
}

impl Global {
    /// From Intel's version 4, an interrupt can stop the counters until this flag is cleared.
    pub(super) const FROZEN: u64 = 1 << 59;

    pub(super) const INTEL: Self = Self {
        control: 0x38f,
        status: 0x38e,
        clear_status: 0x390,
    };
    pub(super) const UNCORE: Self = Self {
        control: 0x391,
        status: 0x392,
        clear_status: 0x393,
    };
    const AMD: Self = Self {
        control: 0xc000_0301,
        status: 0xc000_0300,
        clear_status: 0xc000_0302,
    };

    /// The bits for those of `set` that are in this group.
    #[inline(always)]
    pub(super) fn bits(self, set: CounterSet) -> u64 {
        if self == Self::UNCORE {
            set.0 >> CounterSet::UNCORE & 0xff | (set.0 >> Processor::UNCORE_FIXED & 1) << 32
        } else {
            set.0 & CounterSet::first(CounterSet::UNCORE).0
        }
    }
}

/// One counter's registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct CounterRegisters {
    pub(super) control: u32,
    control_kind: Control,
    pub(super) count: u32,
    /// The counter's index for RDPMC. `None` for the uncore's counters, which are read with RDMSR.
    pub(super) rdpmc: Option<u32>,
    pub(super) width: u8,
    pub(super) global: Option<Global>,
}

#[derive(Clone, Copy, Debug)]
enum Control {
    Selector,
    /// Four bits from this one up, in a register that the fixed counters share.
    Fixed(u8),
    UncoreSelector,
    UncoreFixed,
}

impl CounterRegisters {
    /// The bits of the control register that are this counter's and read back as written.
    pub(super) fn field(&self) -> u64 {
        match self.control_kind {
            Control::Fixed(shift) => 0xf << shift,
            Control::UncoreSelector => !selector::RESET_OCCUPANCY,
            Control::Selector | Control::UncoreFixed => u64::MAX,
        }
    }

    /// What goes into the control register for a selector's value.
    pub(super) fn control_bits(&self, value: u64) -> u64 {
        match self.control_kind {
            Control::Selector | Control::UncoreSelector => value,
            Control::UncoreFixed => 1,
            Control::Fixed(shift) => {
                let fields = [
                    selector::KERNEL,
                    selector::USER,
                    selector::ANY_THREAD,
                    selector::INTERRUPT,
                ];
                let bits = fields.iter().zip(shift..);
                bits.map(|(field, bit)| u64::from(value & field != 0) << bit)
                    .sum()
            }
        }
    }

    pub(super) fn max(&self) -> u64 {
        CounterSet::first(self.width).0
    }
}

/// What CPUID says beyond what encoding needs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) processor: Processor,
    pub(super) general_width: u8,
    pub(super) fixed_width: u8,
    /// Intel's full-width counter addresses, or the addresses of AMD's six counters.
    pub(super) extended: bool,
    pub(super) smm: Smm,
}

/// What can be done about the firmware's work in system-management mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Smm {
    /// The counters can be made to stand still in system-management mode.
    Freezes,
    /// A register counts the system-management interrupts.
    IsCounted,
    /// Nothing tells of system-management mode.
    IsHidden,
}

impl Layout {
    /// The core's global registers, if it has them.
    #[inline(always)]
    pub(super) fn global(&self) -> Option<Global> {
        (self.processor.version >= 2).then_some(match self.processor.vendor {
            Vendor::Intel => Global::INTEL,
            Vendor::Amd => Global::AMD,
        })
    }

    /// The register that raises the core's overflow flags, if it has one that is safe to touch.
    pub(super) fn set_status(&self) -> Option<u32> {
        match (self.processor.vendor, self.processor.version) {
            _ if self.processor.features.hypervisor => None,
            (Vendor::Intel, 4..) => Some(0x391),
            (Vendor::Amd, 2..) => Some(0xc000_0303),
            _ => None,
        }
    }

    /// The global registers that `set` needs, with its bits in each. The uncore's come first, which gives the
    /// core the narrower window.
    #[inline(always)]
    pub(super) fn groups(
        &self,
        set: CounterSet,
    ) -> impl DoubleEndedIterator<Item = (Global, u64)> + use<> {
        let groups = [Some(Global::UNCORE), self.global()].into_iter().flatten();
        groups
            .map(move |global| (global, global.bits(set)))
            .filter(|&(_, bits)| bits != 0)
    }

    /// Whether a write to this register takes 32 bits only, and extends their sign.
    pub(super) fn is_narrow(msr: u32) -> bool {
        (INTEL_COUNTERS..INTEL_COUNTERS + u32::from(MAX_GENERAL)).contains(&msr)
    }

    pub(super) fn place(&self, counter: u8) -> CounterRegisters {
        let n = u32::from(counter);
        let general = |control, count| CounterRegisters {
            control,
            control_kind: Control::Selector,
            count,
            rdpmc: Some(n),
            width: self.general_width,
            global: self.global(),
        };
        let uncore = |control, control_kind, count| CounterRegisters {
            control,
            control_kind,
            count,
            rdpmc: None,
            width: 48,
            global: Some(Global::UNCORE),
        };
        match (counter, self.processor.vendor, self.extended) {
            (Processor::UNCORE_FIXED.., ..) => uncore(0x395, Control::UncoreFixed, 0x394),
            (CounterSet::UNCORE.., ..) => {
                let n = n - u32::from(CounterSet::UNCORE);
                uncore(0x3c0 + n, Control::UncoreSelector, 0x3b0 + n)
            }
            (CounterSet::FIXED.., ..) => {
                let n = counter - CounterSet::FIXED;
                CounterRegisters {
                    control_kind: Control::Fixed(4 * n),
                    rdpmc: Some(1 << 30 | u32::from(n)),
                    width: self.fixed_width,
                    ..general(0x38d, 0x309 + u32::from(n))
                }
            }
            (_, Vendor::Intel, true) => general(0x186 + n, INTEL_FULL_WIDTH_COUNTERS + n),
            (_, Vendor::Intel, false) => general(0x186 + n, INTEL_COUNTERS + n),
            (_, Vendor::Amd, true) => general(0xc001_0200 + 2 * n, 0xc001_0201 + 2 * n),
            (_, Vendor::Amd, false) => general(0xc001_0000 + n, 0xc001_0004 + n),
        }
    }
}
