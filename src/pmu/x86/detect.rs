//! Finding Intel's architectural PMU or AMD's, with no access that could fault.
//!
//! A register is touched only if CPUID promises it, or if the model has it and no hypervisor
//! stands between. Even then a selector must keep what is written before RDPMC is trusted.

use super::Registers;
use super::cpuid::Cpuid;
use super::layout::{Layout, MAX_GENERAL, Smm};
use super::package::PackageClaim;
use crate::event::CounterSet;
use crate::event::x86::{CoreType, Features, Processor, Signature, Vendor};

const PERF_CAPABILITIES: u32 = 0x345;

fn bit(word: u32, bit: u32) -> bool {
    word >> bit & 1 != 0
}

/// Whether this is Alder or Raptor Lake: hybrids with no leaf 0x23, so that nothing tells of their big cores'
/// counters.
fn is_alder_lake(signature: Signature) -> bool {
    signature.family() == 6 && matches!(signature.model(), 0x97 | 0x9a | 0xb7 | 0xba | 0xbf | 0xd7)
}

/// Whether there is MSR_SMI_COUNT: from Nehalem on, but for the first Atoms.
fn counts_smis(signature: Signature) -> bool {
    let model = signature.model();
    let is_older = model < 0x1a || matches!(model, 0x1c | 0x1d | 0x26 | 0x27 | 0x35 | 0x36);
    signature.family() == 6 && !is_older
}

pub(super) fn layout<R: Registers>(registers: R) -> Option<Layout> {
    let cpuid = Cpuid(registers);
    let mut layout = match cpuid.vendor()? {
        Vendor::Intel => intel(cpuid)?,
        Vendor::Amd => amd(cpuid)?,
    };
    let first = layout.processor.counters.iter().next()?;
    if first < CounterSet::FIXED && !keeps_a_write(registers, layout.place(first).control) {
        return None;
    }
    if layout.processor.model_has_uncore() && !cpuid.hypervisor() {
        // If another core owns the uncore, it is there, and must not be disturbed.
        let present = PackageClaim::take(cpuid.package()).is_none_or(|_claim| {
            keeps_a_write(registers, layout.place(CounterSet::UNCORE).control)
        });
        if present {
            layout.processor.counters.0 |= Processor::UNCORE_COUNTERS.0;
        }
    }
    Some(layout)
}

fn keeps_a_write(registers: impl Registers, selector: u32) -> bool {
    let found = registers.rdmsr(selector);
    // The test value is neither 0, which an absent register reads, nor what the register holds.
    let other = if found == 0xc0 { 0x1c0 } else { 0xc0 };
    registers.wrmsr(selector, other);
    let kept = registers.rdmsr(selector) == other;
    registers.wrmsr(selector, found);
    kept
}

fn intel<R: Registers>(cpuid: Cpuid<R>) -> Option<Layout> {
    let [eax, missing, fixed_bitmap, edx] = cpuid.leaf(0xa, 0);
    let [version, general, general_width, known_events] = eax.to_le_bytes();
    if version == 0 {
        return None;
    }
    let hypervisor = cpuid.hypervisor();
    let mut general = CounterSet::first(general).0;
    let (mut fixed, mut fixed_width) = (CounterSet::first(edx as u8 & 31).0, (edx >> 5) as u8);
    match version {
        1 => fixed = 0,
        // Early Core 2 parts have three fixed counters and report none.
        2 if fixed == 0 && !hypervisor => {
            fixed = 0b111;
            fixed_width = general_width;
        }
        5.. => fixed |= u64::from(fixed_bitmap),
        _ => {}
    }
    // On a hybrid part leaf 0xA gives what both kinds of core have, and leaf 0x23 this core's own.
    let has_own = cpuid.leaf(7, 0)[0] >= 1 && bit(cpuid.leaf(7, 1)[0], 8);
    let (signature, core_type) = (
        cpuid.signature(),
        CoreType::from_leaf(cpuid.leaf(0x1a, 0)[0]),
    );
    if has_own && bit(cpuid.leaf(0x23, 0)[0], 1) {
        let [own_general, own_fixed, ..] = cpuid.leaf(0x23, 1);
        general = own_general.into();
        fixed = own_fixed.into();
    } else if is_alder_lake(signature) && core_type == Some(CoreType::Performance) && !hypervisor {
        general = 0xff;
        fixed = 0xf;
    }
    let counters = general & CounterSet::first(MAX_GENERAL).0 | (fixed & 0xf) << CounterSet::FIXED;
    let has_capabilities = bit(cpuid.leaf(1, 0)[2], 15);
    let capabilities = has_capabilities.then(|| cpuid.0.rdmsr(PERF_CAPABILITIES) as u32);
    let is_able = |capability| capabilities.is_some_and(|all| bit(all, capability));
    Some(Layout {
        processor: Processor {
            vendor: Vendor::Intel,
            signature,
            core_type,
            counters: CounterSet(counters),
            version,
            features: Features {
                hypervisor,
                any_thread: version >= 3 && !bit(edx, 15) && !hypervisor,
                missing_events: missing as u8 | !CounterSet::first(known_events).0 as u8,
            },
        },
        general_width,
        fixed_width,
        extended: is_able(13),
        smm: if hypervisor {
            Smm::IsHidden
        } else if version >= 2 && is_able(12) {
            Smm::Freezes
        } else if counts_smis(signature) {
            Smm::IsCounted
        } else {
            Smm::IsHidden
        },
    })
}

fn amd<R: Registers>(cpuid: Cpuid<R>) -> Option<Layout> {
    let hypervisor = cpuid.hypervisor();
    let extended = bit(cpuid.leaf(0x8000_0001, 0)[2], 23);
    let (version, count) = match cpuid.leaf(0x8000_0022, 0) {
        [eax, ebx, ..] if extended && bit(eax, 0) => (2, (ebx as u8 & 15).min(6)),
        _ if extended => (1, 6),
        // The four legacy counters have no CPUID bit.
        _ if !hypervisor && cpuid.signature().family() >= 0xf => (1, 4),
        _ => return None,
    };
    Some(Layout {
        processor: Processor {
            vendor: Vendor::Amd,
            signature: cpuid.signature(),
            core_type: None,
            counters: CounterSet::first(count),
            version,
            features: Features {
                hypervisor,
                ..Features::default()
            },
        },
        general_width: 48,
        fixed_width: 48,
        extended,
        smm: Smm::IsHidden,
    })
}
