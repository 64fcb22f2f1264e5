//! Encoding for Intel's cores and Nehalem's uncore.

use super::encoding::{FilterRoute, Needs};
use super::intel_designs::IntelDesign;
use super::{CoreType, Encoding, Processor, Signature, Unfit, selector};
use crate::event::{CounterSet, Generic};

const GENERAL: CounterSet = CounterSet::first(CounterSet::FIXED);

/// The events that CPUID vouches for, in the order of their bits in leaf 0xA.
const ARCHITECTURAL: [(Generic, u16); 7] = [
    (Generic::Cycles, 0x003c),
    (Generic::Instructions, 0x00c0),
    (Generic::BusCycles, 0x013c),
    (Generic::CacheReferences, 0x4f2e),
    (Generic::CacheMisses, 0x412e),
    (Generic::Branches, 0x00c4),
    (Generic::BranchMisses, 0x00c5),
];

pub(super) fn is_nehalem(signature: Signature) -> bool {
    has_uncore(signature)
        || signature.family() == 6 && matches!(signature.model(), 0x1f | 0x2e | 0x2f)
}

/// Whether the part has Nehalem's uncore. The EX parts have an uncore of another kind.
pub(super) fn has_uncore(signature: Signature) -> bool {
    signature.family() == 6 && matches!(signature.model(), 0x1a | 0x1e | 0x25 | 0x2c)
}

pub(super) fn typical(signature: Signature, core_type: Option<CoreType>) -> (u8, CounterSet) {
    let (version, general, fixed) = IntelDesign::of(signature, core_type).typical;
    let mut counters = CounterSet::first(general);
    counters.0 |= CounterSet::first(fixed).0 << CounterSet::FIXED;
    if has_uncore(signature) {
        counters = counters | Processor::UNCORE_COUNTERS;
    }
    (version, counters)
}

/// The selector, the second register's value, and whether they count just what the name says.
pub(super) fn generic(processor: &Processor, generic: Generic) -> Result<(u64, u64, bool), Unfit> {
    if generic == Generic::RefCycles && processor.counters.contains(CounterSet::FIXED + 2) {
        return Ok((0x0300, 0, true));
    }
    let Some(bit) = ARCHITECTURAL.iter().position(|entry| entry.0 == generic) else {
        let design = IntelDesign::of(processor.signature, processor.core_type);
        let (config, extra) = design.generic(generic).ok_or(Unfit::NoMapping)?;
        return Ok((config, extra, true));
    };
    if processor.features.missing_events >> bit & 1 == 0 {
        Ok((ARCHITECTURAL[bit].1.into(), 0, true))
    } else if generic == Generic::BranchMisses && is_nehalem(processor.signature) {
        // Erratum AAJ80: mispredictions can be counted as they execute, but not as they retire.
        Ok((0x7f89, 0, false))
    } else {
        Err(Unfit::NotImplemented)
    }
}

pub(super) fn encode_core(
    processor: &Processor,
    config: u64,
    extra: u64,
    rings: u64,
) -> Result<Encoding, Unfit> {
    let design = IntelDesign::of(processor.signature, processor.core_type);
    if config & !(selector::COMMON | selector::ANY_THREAD) != 0 {
        return Err(Unfit::ReservedBits);
    }
    if config & selector::ANY_THREAD != 0 && !processor.features.any_thread {
        return Err(Unfit::NoAnyThread);
    }
    let code = config as u16;
    let fixed = |number: u8| CounterSet::only(CounterSet::FIXED + number);
    // A fixed counter has no edge, inversion or counter mask.
    let plain = config & selector::COMMON == u64::from(code);
    let (code, counters) = match code.to_le_bytes() {
        [0xc0, 0] if plain => (code, GENERAL | fixed(0)),
        [0x3c, 0] if plain => (code, GENERAL | fixed(1)),
        // Intel names the fixed counters as event 0. The first two have a selector elsewhere.
        [0, 1] => (0x00c0, if plain { GENERAL | fixed(0) } else { GENERAL }),
        [0, 2] => (0x003c, if plain { GENERAL | fixed(1) } else { GENERAL }),
        [0, number @ (3 | 4)] if plain => (code, fixed(number - 1)),
        [0, 3 | 4] => return Err(Unfit::NoCounter),
        [0, _] => return Err(Unfit::NotImplemented),
        _ => (code, design.counters_for(code) & GENERAL),
    };
    let selector = config & !selector::CODE | u64::from(code) | rings;
    let mut encoding = Encoding::new(selector, counters);
    encoding.needs = filter(design, code, extra)?;
    if encoding.needs != Needs::Nothing && processor.features.hypervisor {
        return Err(Unfit::Hypervisor);
    }
    Ok(encoding)
}

/// The registers that can hold `value` for this event, the one that it names first.
fn filter(design: &IntelDesign, code: u16, value: u64) -> Result<Needs, Unfit> {
    let Some(named) = design.filters.iter().find(|filter| filter.code == code) else {
        return (value == 0)
            .then_some(Needs::Nothing)
            .ok_or(Unfit::FilterInvalid);
    };
    // Nehalem alone takes a least latency of 0.
    if value == 0 && code != 0x100b {
        return Err(Unfit::FilterMissing);
    }
    let twins = design.filters.iter();
    let twins =
        twins.filter(|other| named.is_offcore() && other.is_offcore() && other.code != code);
    let mut routes = [named]
        .into_iter()
        .chain(twins)
        .filter(|filter| value & !filter.valid == 0)
        .map(|filter| FilterRoute {
            code: filter.code,
            msr: filter.msr,
        });
    let first = routes.next().ok_or(Unfit::FilterInvalid)?;
    Ok(Needs::Filter(value, first, routes.next()))
}

pub(super) fn encode_uncore(
    processor: &Processor,
    config: u64,
    extra: u64,
    rings: u64,
) -> Result<Encoding, Unfit> {
    const MATCH_EVENT: u8 = 0x35;
    const MATCH_REGISTER: u16 = 0x396;
    /// An address, an opcode and the way to combine them.
    const MATCH_FIELDS: u64 = 0xe000_ffff_ffff_fff8;

    if !processor.counters.contains(CounterSet::UNCORE) {
        let hidden = processor.features.hypervisor && has_uncore(processor.signature);
        return Err(if hidden {
            Unfit::Hypervisor
        } else {
            Unfit::NoUncore
        });
    }
    if rings != selector::USER | selector::KERNEL {
        return Err(Unfit::NoFilter);
    }
    if config & !(selector::COMMON | selector::RESET_OCCUPANCY) != 0 {
        return Err(Unfit::ReservedBits);
    }
    let counters = match config {
        0xff => CounterSet::only(Processor::UNCORE_FIXED),
        _ if config as u8 == 0xff => return Err(Unfit::NoCounter),
        _ => CounterSet(0xff << CounterSet::UNCORE),
    };
    let mut encoding = Encoding::new(config, counters);
    encoding.package_wide = true;
    if config as u8 == MATCH_EVENT && extra & !MATCH_FIELDS == 0 {
        let route = FilterRoute {
            code: config as u16,
            msr: MATCH_REGISTER,
        };
        encoding.needs = Needs::Filter(extra, route, None);
    } else if extra != 0 {
        return Err(Unfit::FilterInvalid);
    }
    Ok(encoding)
}
