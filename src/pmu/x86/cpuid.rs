//! The CPUID leaves that every x86 driver needs.

use super::Registers;
use crate::event::x86::{Signature, Vendor};
use bit_field::BitField;

/// CPUID, giving zeroes for the leaves that the core lacks in place of junk.
#[derive(Clone, Copy)]
pub(super) struct Cpuid<R>(pub(super) R);

impl<R: Registers> Cpuid<R> {
    pub(super) fn leaf(self, leaf: u32, subleaf: u32) -> [u32; 4] {
        let range = leaf & 0xffff_0000;
        let [highest, ..] = self.0.cpuid(range, 0);
        if highest & 0xffff_0000 == range && leaf <= highest {
            self.0.cpuid(leaf, subleaf)
        } else {
            [0; 4]
        }
    }

    pub(super) fn vendor(self) -> Option<Vendor> {
        let [_, ebx, ecx, edx] = self.0.cpuid(0, 0);
        match [ebx, edx, ecx].map(u32::to_le_bytes).as_flattened() {
            b"GenuineIntel" => Some(Vendor::Intel),
            b"AuthenticAMD" | b"HygonGenuine" => Some(Vendor::Amd),
            _ => None,
        }
    }

    pub(super) fn signature(self) -> Signature {
        Signature(self.leaf(1, 0)[0])
    }

    /// Whether a hypervisor is present. It may fault on any register that CPUID does not promise.
    pub(super) fn hypervisor(self) -> bool {
        self.leaf(1, 0)[2] >> 31 != 0
    }

    /// The running thread's APIC ID.
    pub(super) fn thread(self) -> u32 {
        match self.leaf(0xb, 0) {
            [_, 0, ..] => self.leaf(1, 0)[1] >> 24,
            [.., x2apic] => x2apic,
        }
    }

    /// A number that the threads of one package have in common.
    pub(super) fn package(self) -> u32 {
        let bits = match self.leaf(0xb, 1) {
            [_, 0, ..] => (self.leaf(1, 0)[1].get_bits(16..24))
                .next_power_of_two()
                .ilog2(),
            [shift, ..] => shift & 31,
        };
        self.thread() >> bits
    }
}
