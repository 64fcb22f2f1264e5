//! Encoding for AMD's cores.

use super::encoding::Needs;
use super::{Encoding, Processor, Signature, Unfit, selector};
use crate::event::{CounterSet, Generic};

const K8: u16 = 0x0f;
const BULLDOZER: u16 = 0x15;
const ZEN: u16 = 0x17;

fn is_zen_4(signature: Signature) -> bool {
    signature.family() == 0x19 && matches!(signature.model(), 0x10..=0x1f | 0x60..=0xaf)
}

fn is_zen_4_or_later(signature: Signature) -> bool {
    is_zen_4(signature) || signature.family() > 0x19
}

pub(super) fn typical(signature: Signature) -> (u8, CounterSet) {
    let extended = matches!(signature.family(), BULLDOZER | ZEN..);
    let version = if is_zen_4_or_later(signature) { 2 } else { 1 };
    (version, CounterSet::first(if extended { 6 } else { 4 }))
}

/// The selector that perf uses, and whether it counts just what the generic name says. AMD's
/// cache events do not tell loads from stores.
pub(super) fn generic(signature: Signature, generic: Generic) -> Option<(u64, bool)> {
    let zen = signature.family() >= ZEN;
    let zen_1 = matches!(signature.family(), ZEN | 0x18) && signature.model() < 0x30;
    let exact = |config| Some((config, true));
    let near = |config| Some((config, false));
    match (generic, zen) {
        (Generic::Cycles, _) => exact(0x0076),
        (Generic::Instructions, _) => exact(0x00c0),
        (Generic::Branches, _) => exact(0x00c2),
        (Generic::BranchMisses, _) => exact(0x00c3),
        (Generic::L1DcacheLoads, _) => near(0x0040),
        (Generic::L1DataAccesses, _) => exact(0x0040),
        // This event includes jumps, calls and returns.
        (Generic::BranchesTaken, _) => near(0x00c4),
        (Generic::L1IcacheLoads, _) => exact(0x0080),
        (Generic::L1IcacheLoadMisses, _) => exact(0x0081),

        (Generic::CacheReferences, false) => exact(0x077d),
        (Generic::CacheMisses, false) => exact(0x077e),
        (Generic::L1DcacheLoadMisses, false) => near(0x0141),
        (Generic::L1DataMisses, false) => exact(0x0141),
        (Generic::L2Accesses, false) => exact(0x077d),
        (Generic::L2Misses, false) => exact(0x077e),
        (Generic::DtlbMisses, false) => exact(0x0746),
        (Generic::Interrupts, false) => exact(0x00cf),
        (Generic::LlcLoads, false) => near(0x037d),
        (Generic::LlcLoadMisses, false) => near(0x037e),
        (Generic::LlcStores, false) => near(0x017f),
        (Generic::DtlbLoadMisses, false) => near(0x0746),
        (Generic::ItlbLoadMisses, false) => exact(0x0385),
        (Generic::StalledCyclesFrontend, false) => exact(0x00d0),
        (Generic::StalledCyclesBackend, false) => exact(0x00d1),

        (Generic::CacheReferences, true) => exact(0xff60),
        (Generic::CacheMisses, true) => exact(0x0964),
        (Generic::L1DcacheLoadMisses, true) => near(0xc860),
        (Generic::DtlbLoadMisses, true) => near(0xf045),
        (Generic::ItlbLoadMisses, true) => exact(0xff85),
        (Generic::StalledCyclesFrontend, true) => exact(if zen_1 { 0x0287 } else { 0x00a9 }),
        (Generic::StalledCyclesBackend, true) if zen_1 => exact(0x0187),
        (Generic::DtlbMisses, true) => exact(0xf045),
        (Generic::ConditionalBranches, true) => exact(0x00d1),
        (Generic::Interrupts, true) if !zen_1 => exact(0x002c),
        // Only Zen 4 has a bit of its own for bfloat16.
        (Generic::FloatOperations, true) if is_zen_4(signature) => exact(0x1f03),
        (Generic::FloatOperations, true) if !zen_1 => exact(0x0f03),
        // Loads and stores are counted as they are dispatched, so some never retire.
        (Generic::Loads, true) => near(0x0529),
        (Generic::Stores, true) => near(0x0629),
        (Generic::LoadsAndStores, true) => near(0x0729),
        (Generic::RefCycles, true) if is_zen_4_or_later(signature) => exact(0x1_0000_0120),
        _ => None,
    }
}

/// The counters that can count an event on family 15h, which wires each unit's events to only some of its
/// six.
fn bulldozer_counters(event: u16, unit_mask: u8) -> CounterSet {
    let several = unit_mask.count_ones() > 1;
    CounterSet(match event {
        0x000 if unit_mask & 0x0f != 0 && unit_mask & 0xf0 != 0 => 0x08,
        0x004 if several => 0x08,
        0x003 | 0x00b | 0x00d | 0x02d => 0x08,
        0x02e => 0x09,
        0x031 if several => 0,
        0x023 | 0x031 | 0x043 | 0x045 | 0x046 | 0x054 | 0x055 => 0x07,
        0x08f | 0x187 | 0x188 => 0x01,
        0x0db..=0x0df | 0x1d6 | 0x1d8 => 0x3f,
        0x1c0 => 0x38,
        _ => match event as u8 {
            0x00..=0x1f => 0x38,
            0x20..=0x5f | 0xc0..=0xcf => 0x3f,
            0x60..=0x9f | 0xd0..=0xdf => 0x07,
            _ => 0,
        },
    })
}

pub(super) fn encode(processor: &Processor, config: u64, rings: u64) -> Result<Encoding, Unfit> {
    let family = processor.signature.family();
    let mut valid = selector::COMMON;
    if family != K8 {
        valid |= selector::EVENT_HIGH | selector::GUEST_ONLY | selector::HOST_ONLY;
    }
    if config & !valid != 0 {
        return Err(Unfit::ReservedBits);
    }
    let number = (config >> 24 & 0xf00 | config & 0xff) as u16;

    let mut encoding = Encoding::new(config | rings, CounterSet::ANY);
    match family {
        // Events 0xe0 and up are counted by the northbridge, which has one set of counters.
        ..BULLDOZER => encoding.package_wide = number as u8 >= 0xe0,
        BULLDOZER => encoding.counters = bulldozer_counters(number, (config >> 8) as u8),
        // Retired floating-point operations.
        ZEN.. if number == 0x003 => {
            encoding.needs = Needs::Pair;
            encoding.counters = CounterSet(0x5555 & processor.counters.0 >> 1);
        }
        ZEN.. => encoding.needs = Needs::NoPair,
        _ => {}
    }
    Ok(encoding)
}
