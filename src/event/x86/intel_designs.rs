//! What differs from one of Intel's core designs to the next, and CPUID does not tell.
//!
//! The catalogs know the counters for each named event. The rules here keep an event that is
//! given by number off the counters where it would count nothing.

use super::intel_generics::{self, Generation};
use super::{CoreType, Encoding, Signature};
use crate::event::CounterSet;
use crate::event::Generic::{self, LlcLoadMisses, LlcLoads, LlcStoreMisses, LlcStores};

/// An event that reads a second register. WRMSR faults on any bit outside `valid`.
pub(super) struct Filter {
    pub(super) code: u16,
    pub(super) msr: u16,
    pub(super) valid: u64,
}

impl Filter {
    /// Whether this is one of the two offcore-response registers, which can stand in for each other.
    pub(super) fn is_offcore(&self) -> bool {
        self.msr & !1 == 0x1a6
    }
}

const fn offcore(register: u16, code: u16, valid: u64) -> Filter {
    let msr = 0x1a6 + register;
    Filter { code, msr, valid }
}

/// The filter of an off-module register. These four have replaced the offcore-response registers, and the
/// unit mask has one bit for each.
const fn off_module(register: u16, event: u16, valid: u64) -> Filter {
    let (code, msr) = (0x100 << register | event, 0x3e0 + register);
    Filter { code, msr, valid }
}

const fn load_latency(code: u16) -> Filter {
    let (msr, valid) = (Encoding::LOAD_LATENCY, 0xffff);
    Filter { code, msr, valid }
}

const fn front_end(code: u16, valid: u64) -> Filter {
    let msr = 0x3f7;
    Filter { code, msr, valid }
}

/// Events that only some counters can count. The first rule that matches holds.
enum Rule {
    /// An event number and a unit mask, and the counters.
    Code(u16, u8),
    /// The first and last event number, and the counters.
    Events(u8, u8, u8),
}
use Rule::{Code, Events};

pub(super) struct IntelDesign {
    /// The version, and the general and fixed counters of each thread.
    pub(super) typical: (u8, u8, u8),
    pub(super) filters: &'static [Filter],
    rules: &'static [Rule],
    generation: Option<Generation>,
    /// Offcore responses for the last-level cache's loads, load misses, stores and store misses.
    last_level: Option<[u64; 4]>,
}

impl IntelDesign {
    pub(super) fn of(signature: Signature, core_type: Option<CoreType>) -> &'static Self {
        let atom = core_type == Some(CoreType::Efficiency);
        let model = match signature.family() {
            6 => signature.model(),
            0x12 if atom => return &ARCTIC_WOLF,
            0x12 | 0x13 => return &PANTHER_COVE,
            _ => return &ARCHITECTURAL,
        };
        match model {
            0x0f | 0x16 | 0x17 | 0x1d => &CORE_2,
            0x1a | 0x1e | 0x1f | 0x2e => &NEHALEM,
            0x25 | 0x2c | 0x2f => &WESTMERE,
            0x2a => &SANDY_BRIDGE,
            0x2d => &SANDY_BRIDGE_EP,
            0x3a => &IVY_BRIDGE,
            0x3e => &IVY_BRIDGE_EP,
            0x3c | 0x3f | 0x45 | 0x46 => &HASWELL,
            0x3d | 0x47 | 0x4f | 0x56 => &BROADWELL,
            0x4e | 0x55 | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6 => &SKYLAKE,
            0x7d | 0x7e | 0x8c | 0x8d | 0xa7 => &ICE_LAKE,
            0x6a | 0x6c => &ICE_LAKE_SERVER,
            0x37 | 0x4a | 0x4c | 0x4d | 0x5a => &SILVERMONT,
            0x57 | 0x85 => &KNIGHTS_LANDING,
            0x5c | 0x5f | 0x7a => &GOLDMONT,
            0x86 | 0x96 | 0x9c => &TREMONT,
            0xbe => &GRACEMONT,
            0x97 | 0x9a | 0xb7 | 0xba | 0xbf | 0xd7 if atom => &GRACEMONT,
            0x97 | 0x9a | 0xb7 | 0xba | 0xbf | 0xd7 => &GOLDEN_COVE,
            0x8f | 0xcf => &SAPPHIRE_RAPIDS,
            0xaf | 0xb6 | 0xdd => &CRESTMONT,
            0xaa | 0xac | 0xb5 | 0xbd | 0xc5 | 0xc6 | 0xcc | 0xd5 | 0xe5 if atom => &CRESTMONT,
            0xaa | 0xac | 0xb5 => &REDWOOD_COVE,
            0xad | 0xae => &GRANITE_RAPIDS,
            0xbd | 0xcc | 0xd5 | 0xe5 => &LION_COVE,
            0xc5 | 0xc6 => &ARROW_LAKE,
            // A part that this table lacks may have moved its second registers, so it gets none.
            _ => &ARCHITECTURAL,
        }
    }

    pub(super) fn counters_for(&self, code: u16) -> CounterSet {
        let limit = self.rules.iter().find_map(|rule| match *rule {
            Code(only, counters) => (code == only).then_some(counters),
            Events(first, last, counters) => {
                (first..=last).contains(&(code as u8)).then_some(counters)
            }
        });
        limit.map_or(CounterSet::ANY, |counters| CounterSet(counters.into()))
    }

    /// The selector and the second register's value.
    pub(super) fn generic(&self, generic: Generic) -> Option<(u64, u64)> {
        let last_level = [LlcLoads, LlcLoadMisses, LlcStores, LlcStoreMisses];
        let place = last_level.iter().position(|&event| event == generic);
        if let (Some(place), Some(responses)) = (place, self.last_level) {
            return Some((self.filters.first()?.code.into(), responses[place]));
        }
        Some((intel_generics::selector(self.generation?, generic)?, 0))
    }
}

const ARCHITECTURAL: IntelDesign = IntelDesign {
    typical: (3, 4, 3),
    filters: &[],
    rules: &[],
    generation: None,
    last_level: None,
};

#[rustfmt::skip]
const CORE_2: IntelDesign = IntelDesign {
    typical: (2, 2, 3),
    rules: &[
        Events(0x10, 0x10, 1), Events(0x11, 0x13, 2), Events(0x14, 0x14, 1), Events(0x18, 0x18, 1),
        Events(0x19, 0x19, 2), Events(0xa1, 0xa1, 1), Events(0xc9, 0xc9, 1), Events(0xcb, 0xcb, 1),
    ],
    generation: Some(Generation::Core2),
    ..ARCHITECTURAL
};

#[rustfmt::skip]
const NEHALEM: IntelDesign = IntelDesign {
    typical: (3, 4, 3),
    filters: &[offcore(0, 0x01b7, 0xffff), load_latency(0x100b)],
    rules: &[
        Events(0x40, 0x43, 3), Events(0x48, 0x48, 3), Events(0x4e, 0x4e, 3), Events(0x51, 0x51, 3),
        Events(0x63, 0x63, 3),
    ],
    generation: Some(Generation::Nehalem),
    last_level: Some([0xf701, 0xf001, 0xf70a, 0xf00a]),
};

#[rustfmt::skip]
const WESTMERE: IntelDesign = IntelDesign {
    filters: &[offcore(0, 0x01b7, 0xffff), offcore(1, 0x01bb, 0xffff), load_latency(0x100b)],
    rules: &[
        Events(0x51, 0x51, 3), Events(0x60, 0x60, 1), Events(0x63, 0x63, 3), Events(0xb3, 0xb3, 1),
    ],
    generation: Some(Generation::Westmere),
    ..NEHALEM
};

#[rustfmt::skip]
const SANDY_BRIDGE: IntelDesign = IntelDesign {
    typical: (3, 4, 3),
    filters: &[
        offcore(0, 0x01b7, 0x3f_807f_8fff), offcore(1, 0x01bb, 0x3f_807f_8fff), load_latency(0x01cd),
    ],
    rules: &[
        Code(0x0148, 4), Code(0x02a3, 4), Code(0x06a3, 4), Code(0x01c0, 2), Events(0xcd, 0xcd, 8),
        Events(0xa3, 0xa3, 0xf), Events(0xd0, 0xd3, 0xf),
    ],
    generation: Some(Generation::SandyBridge),
    // With one socket there is no remote memory, and its bits are reserved.
    last_level: Some([0x1_0081, 0x3f_8040_0081, 0x1_0102, 0x3f_8040_0102]),
};

#[rustfmt::skip]
const SANDY_BRIDGE_EP: IntelDesign = IntelDesign {
    filters: &[
        offcore(0, 0x01b7, 0x3f_ffff_8fff), offcore(1, 0x01bb, 0x3f_ffff_8fff), load_latency(0x01cd),
    ],
    last_level: Some([0x1_0081, 0x3f_ffc0_0081, 0x1_0102, 0x3f_ffc0_0102]),
    ..SANDY_BRIDGE
};

#[rustfmt::skip]
const IVY_BRIDGE: IntelDesign = IntelDesign {
    rules: &[
        Code(0x0148, 4), Code(0x08a3, 4), Code(0x0ca3, 4), Code(0x01c0, 2), Events(0xcd, 0xcd, 8),
        Code(0x0279, 0xf), Code(0x019c, 0xf), Events(0xa3, 0xa3, 0xf), Events(0xd0, 0xd3, 0xf),
    ],
    generation: Some(Generation::IvyBridge),
    ..SANDY_BRIDGE
};

const IVY_BRIDGE_EP: IntelDesign = IntelDesign {
    filters: SANDY_BRIDGE_EP.filters,
    last_level: SANDY_BRIDGE_EP.last_level,
    ..IVY_BRIDGE
};

#[rustfmt::skip]
const HASWELL: IntelDesign = IntelDesign {
    generation: Some(Generation::Haswell),
    last_level: Some([0x1_0001, 0x3f_b840_0001, 0x1_0002, 0x3f_b840_0002]),
    ..IVY_BRIDGE_EP
};

const BROADWELL: IntelDesign = IntelDesign {
    last_level: Some([0x1_0001, 0x1f_bc00_0001, 0x1_0002, 0x1f_bc00_0002]),
    ..HASWELL
};

#[rustfmt::skip]
const SKYLAKE: IntelDesign = IntelDesign {
    typical: (4, 4, 3),
    filters: &[
        offcore(0, 0x01b7, 0x3f_ffff_8fff), offcore(1, 0x01bb, 0x3f_ffff_8fff), load_latency(0x01cd),
        front_end(0x01c6, 0x7f_ff17),
    ],
    rules: &[Events(0xc6, 0xc6, 0xf), Events(0xcd, 0xcd, 0xf), Events(0xd0, 0xd2, 0xf)],
    generation: Some(Generation::Skylake),
    last_level: Some([0x3f_c001_0001, 0x3f_fc02_0001, 0x3f_c001_0002, 0x3f_fc02_0002]),
};

#[rustfmt::skip]
const ICE_LAKE: IntelDesign = IntelDesign {
    typical: (5, 8, 4),
    filters: &[
        offcore(0, 0x01b7, 0x3f_ffff_bfff), offcore(1, 0x01bb, 0x3f_ffff_bfff), load_latency(0x01cd),
        front_end(0x01c6, 0x7f_ff17),
    ],
    rules: &[
        Events(0x03, 0x0a, 0xf), Events(0x1f, 0x28, 0xf), Events(0x32, 0x32, 0xf),
        Events(0x48, 0x56, 0xf), Events(0x60, 0x8b, 0xf), Code(0x04a3, 0xff), Code(0x10a3, 0xff),
        Code(0x14a3, 0xff), Events(0xa3, 0xa3, 0xf), Events(0xa8, 0xb0, 0xf),
        Events(0xb7, 0xbd, 0xf), Events(0xd0, 0xe6, 0xf), Events(0xef, 0xf4, 0xf),
    ],
    generation: Some(Generation::IceLake),
    last_level: Some([0x1_0001, 0x3f_ffc0_0001, 0x1_0002, 0x3f_ffc0_0002]),
};

const ICE_LAKE_SERVER: IntelDesign = IntelDesign {
    last_level: Some([0x1_0001, 0x3f_bfc0_0001, 0x3f_3ffc_0002, 0x3f_3fc0_0002]),
    ..ICE_LAKE
};

#[rustfmt::skip]
const GOLDEN_COVE: IntelDesign = IntelDesign {
    typical: (5, 8, 4),
    filters: &[
        offcore(0, 0x012a, 0x3f_ffff_ffff), offcore(1, 0x012b, 0x3f_ffff_ffff), load_latency(0x01cd),
        front_end(0x01c6, 0x7f_ff1f), front_end(0x40ad, 0x7), front_end(0x04c2, 0x8),
    ],
    rules: &[
        Events(0x2e, 0x2e, 0xff), Events(0x3c, 0x3c, 0xff), Events(0x01, 0x8f, 0xf),
        Code(0x01a3, 0xf), Code(0x02a3, 0xf), Code(0x05a3, 0xf), Code(0x06a3, 0xf),
        Code(0x08a3, 0xf), Code(0x0ca3, 0xf), Code(0x04a4, 1), Code(0x08a4, 1),
        Code(0x01cd, 0xfe), Code(0x02cd, 1), Events(0xce, 0xce, 1), Events(0xd0, 0xdf, 0xf),
    ],
    generation: Some(Generation::GoldenCove),
    last_level: Some([0x1_0001, 0x3f_bfc0_0001, 0x1_0002, 0x3f_bfc0_0002]),
};

const SAPPHIRE_RAPIDS: IntelDesign = IntelDesign {
    last_level: ICE_LAKE_SERVER.last_level,
    ..GOLDEN_COVE
};

#[rustfmt::skip]
const REDWOOD_COVE: IntelDesign = IntelDesign {
    filters: &[
        offcore(0, 0x012a, 0x3f_ffff_ffff), offcore(1, 0x012b, 0x3f_ffff_ffff), load_latency(0x01cd),
        front_end(0x02c6, 0x9), front_end(0x03c6, 0x7f_ff1f), front_end(0x40ad, 0x7),
        front_end(0x04c2, 0x8),
    ],
    ..GOLDEN_COVE
};

const GRANITE_RAPIDS: IntelDesign = IntelDesign {
    last_level: ICE_LAKE_SERVER.last_level,
    ..REDWOOD_COVE
};

#[rustfmt::skip]
const LION_COVE: IntelDesign = IntelDesign {
    typical: (5, 8, 4),
    filters: &[
        offcore(0, 0x012a, 0xfff_ffff_ffff), offcore(1, 0x012b, 0xfff_ffff_ffff),
        load_latency(0x01cd), front_end(0x02c6, 0x9), front_end(0x03c6, 0x7f_ff1f),
        front_end(0x40ad, 0xf), front_end(0x04c2, 0x8),
    ],
    rules: &[
        Events(0x20, 0x20, 0xf), Code(0x0148, 4), Code(0x0175, 4), Code(0x08a3, 4), Code(0x0ca3, 4),
        Code(0x04a4, 1), Code(0x08a4, 1), Code(0x10a4, 8), Code(0x01b1, 8), Code(0x01cd, 0xfc),
        Code(0x02cd, 3), Code(0x87d0, 0xff), Events(0xd0, 0xdf, 0xf),
    ],
    generation: None,
    last_level: Some([0x1_0001, 0x9e7_fa00_0001, 0x1_0002, 0x9e7_fa00_0002]),
};

const ARROW_LAKE: IntelDesign = IntelDesign {
    last_level: Some([0x1_0001, 0xfe7_f800_0001, 0x1_0002, 0xfe7_f800_0002]),
    ..LION_COVE
};

/// Diamond Rapids, and Nova Lake's performance core.
#[rustfmt::skip]
const PANTHER_COVE: IntelDesign = IntelDesign {
    typical: (5, 8, 4),
    filters: &{
        const VALID: u64 = 0x40ff_ffff_0000_ffff;
        [
            off_module(0, 0x2a, VALID), off_module(1, 0x2a, VALID), off_module(2, 0x2a, VALID),
            off_module(3, 0x2a, VALID), off_module(0, 0x4f, VALID), off_module(1, 0x4f, VALID),
            off_module(2, 0x4f, VALID), off_module(3, 0x4f, VALID), off_module(0, 0xd6, VALID),
            off_module(1, 0xd6, VALID), off_module(2, 0xd6, VALID), off_module(3, 0xd6, VALID),
            load_latency(0x01cd), front_end(0x02c6, 0x9), front_end(0x03c6, 0x7f_ff1f),
            front_end(0x40ad, 0xf), front_end(0x04c2, 0x8),
        ]
    },
    rules: &[
        Events(0x20, 0x20, 0xf), Code(0x0446, 0xf), Code(0x0846, 0xf), Code(0x0847, 0xf),
        Code(0x0148, 0xf), Code(0x0275, 0xf), Code(0x0176, 0xf), Events(0x79, 0x79, 0xf),
        Code(0x04a4, 1), Code(0x08a4, 1), Code(0x10a4, 8), Code(0x01b1, 8), Code(0x01b2, 0xf),
        Code(0x02b2, 0xf), Code(0x01cd, 0xfc), Code(0x02cd, 3), Events(0xce, 0xce, 1),
        Events(0xd0, 0xd1, 0xf), Events(0xd4, 0xd4, 0xf), Events(0xd6, 0xd6, 0xf),
        Events(0xdf, 0xdf, 0xf),
    ],
    ..ARCHITECTURAL
};

#[rustfmt::skip]
const SILVERMONT: IntelDesign = IntelDesign {
    typical: (3, 2, 3),
    filters: &[offcore(0, 0x01b7, 0x76_8005_ffff), offcore(1, 0x02b7, 0x36_8005_ffff)],
    generation: Some(Generation::Silvermont),
    ..ARCHITECTURAL
};

#[rustfmt::skip]
const KNIGHTS_LANDING: IntelDesign = IntelDesign {
    filters: &[offcore(0, 0x01b7, 0x79_9ffb_b6e7), offcore(1, 0x02b7, 0x39_9ffb_ffe7)],
    ..SILVERMONT
};

#[rustfmt::skip]
const GOLDMONT: IntelDesign = IntelDesign {
    typical: (4, 4, 3),
    filters: &[offcore(0, 0x01b7, 0x76_0005_ffbf), offcore(1, 0x02b7, 0x36_0005_ffbf)],
    generation: Some(Generation::Goldmont),
    ..ARCHITECTURAL
};

#[rustfmt::skip]
const TREMONT: IntelDesign = IntelDesign {
    typical: (5, 4, 3),
    filters: &[offcore(0, 0x01b7, 0x800f_f0ff_ffff_9fff), offcore(1, 0x02b7, 0xf_f0ff_ffff_9fff)],
    generation: Some(Generation::Tremont),
    ..ARCHITECTURAL
};

#[rustfmt::skip]
const GRACEMONT: IntelDesign = IntelDesign {
    typical: (5, 6, 3),
    filters: &[
        offcore(0, 0x01b7, 0x3f_ffff_ffff), offcore(1, 0x02b7, 0x3f_ffff_ffff), load_latency(0x05d0),
    ],
    rules: &[Code(0x05d0, 3)],
    ..TREMONT
};

#[rustfmt::skip]
const CRESTMONT: IntelDesign = IntelDesign {
    typical: (5, 8, 3),
    filters: &[
        offcore(0, 0x01b7, 0x800f_f3ff_ffff_ffff), offcore(1, 0x02b7, 0xf_f3ff_ffff_ffff),
        load_latency(0x05d0),
    ],
    ..GRACEMONT
};

/// Nova Lake's efficiency core.
#[rustfmt::skip]
const ARCTIC_WOLF: IntelDesign = IntelDesign {
    filters: &{
        const VALID: u64 = 0xc0ff_ffff_ffff_ffff;
        [
            off_module(0, 0xb7, VALID), off_module(1, 0xb7, VALID), off_module(2, 0xb7, VALID),
            off_module(3, 0xb7, VALID), load_latency(0x05d0),
        ]
    },
    ..CRESTMONT
};
