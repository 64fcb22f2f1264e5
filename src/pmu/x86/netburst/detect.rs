//! Finding the PMU, which has no CPUID bit.

use crate::event::netburst::{Escr, Model};
use crate::event::x86::Vendor;
use crate::pmu::x86::Registers;
use crate::pmu::x86::cpuid::Cpuid;
use bit_field::BitField;

const MISC_ENABLE: u32 = 0x1a0;
const MONITORING_AVAILABLE: u64 = 1 << 7;

/// The model, if this is a Pentium 4 whose PMU is there to be used.
pub(super) fn model(registers: impl Registers) -> Option<Model> {
    let cpuid = Cpuid(registers);
    let signature = cpuid.signature();
    let present = cpuid.vendor() == Some(Vendor::Intel)
        && signature.family() == 15
        && !cpuid.hypervisor()
        && registers.rdmsr(MISC_ENABLE) & MONITORING_AVAILABLE != 0
        && holds_a_selector(registers);
    present.then(|| Model {
        signature,
        hyper_threading: threads_per_core(cpuid) > 1,
    })
}

/// Whether an ESCR keeps what is written to it. An emulator may ignore the MSRs and fault on RDPMC. The other
/// thread may be counting just now, so the test uses a register that no event does.
fn holds_a_selector(registers: impl Registers) -> bool {
    /// One bit of the event select, which counts nothing without a privilege level.
    const PATTERN: u64 = 1 << 25;
    let msr = Escr::SPARE.msr();
    let earlier = registers.rdmsr(msr);
    registers.wrmsr(msr, PATTERN);
    let held = registers.rdmsr(msr) == PATTERN;
    registers.wrmsr(msr, earlier);
    held
}

/// The threads of one core. Leaf 1 counts a package's threads, so a Pentium D's two cores look like siblings
/// there.
fn threads_per_core(cpuid: Cpuid<impl Registers>) -> u32 {
    let [_, ebx, _, edx] = cpuid.leaf(1, 0);
    let threads = if !edx.get_bit(28) {
        1
    } else {
        ebx.get_bits(16..24)
    };
    threads / ((cpuid.leaf(4, 0)[0] >> 26) + 1)
}
