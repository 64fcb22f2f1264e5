//! What some parts need before they count, or fence, as documented.

use super::cpuid::Cpuid;
use super::layout::Global;
use super::{RawCounters, Registers};
use crate::event::CounterSet;
use crate::event::x86::Vendor;
use bit_field::BitField;

/// Errata AAK100, AAP53 and BD53: a counter of Nehalem or Westmere may miscount a new event until
/// these four events have run once. The registers are then written back.
pub(super) fn prepare_nehalem<R: Registers>(raw: &RawCounters<R>) {
    const SELECTORS: [u64; 4] = [0x43_00b5, 0x43_00d2, 0x43_00b1, 0x43_00b1];
    const ALL_FOUR: CounterSet = CounterSet::first(4);

    let (processor, registers) = (raw.processor(), raw.registers);
    let has_registers = processor.version >= 2 && processor.counters & ALL_FOUR == ALL_FOUR;
    if !processor.has_nehalem_errata() || !has_registers {
        return;
    }
    let running = registers.rdmsr(Global::INTEL.control);
    registers.wrmsr(Global::INTEL.control, 0);
    let places = [0, 1, 2, 3].map(|counter| raw.layout.place(counter));
    let found =
        places.map(|place| [place.control, place.count].map(|msr| (msr, registers.rdmsr(msr))));
    for (place, selector) in places.iter().zip(SELECTORS) {
        registers.wrmsr(place.control, selector);
        registers.wrmsr(place.count, 0);
    }
    registers.wrmsr(Global::INTEL.control, ALL_FOUR.0);
    registers.wrmsr(Global::INTEL.control, 0);
    for &(msr, value) in found.as_flattened() {
        raw.restore_register(msr, value);
    }
    registers.wrmsr(Global::INTEL.control, running);
}

/// An AMD core on which LFENCE holds later instructions back only once it is told to.
///
/// Setting the bit keeps one fence for every vendor, so that no window has to choose.
#[derive(Clone, Copy, Debug)]
pub(super) struct WeakFence<R>(R);

impl<R: Registers> WeakFence<R> {
    const DE_CFG: u32 = 0xc001_1029;
    const SERIALISE: u64 = 1 << 1;

    /// Finds out whether the core's LFENCE is weak. Families 0Fh and 11h always fence and lack DE_CFG, and
    /// under a hypervisor that register is the host's.
    pub(super) fn detect(registers: R) -> Option<Self> {
        let cpuid = Cpuid(registers);
        let weak = cpuid.vendor() == Some(Vendor::Amd)
            && matches!(cpuid.signature().family(), 0x10 | 0x12..)
            && !cpuid.leaf(0x8000_0021, 0)[0].get_bit(2)
            && !cpuid.hypervisor();
        weak.then_some(Self(registers))
    }

    /// Makes LFENCE strong or weak, and tells which it was.
    pub(super) fn replace(self, strong: bool) -> bool {
        let found = self.0.rdmsr(Self::DE_CFG);
        let was_strong = found & Self::SERIALISE != 0;
        if was_strong != strong {
            self.0.wrmsr(Self::DE_CFG, found ^ Self::SERIALISE);
        }
        was_strong
    }
}
