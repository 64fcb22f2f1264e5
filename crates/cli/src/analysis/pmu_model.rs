//! The events of a PMU that QEMU leaves at 0, from the timing model of a Cortex-A.

use super::{
    Figure, Placement, Sight, blank, costliest_sample, filled, lower_bound, surveyed, timing,
    unsupported,
};
use crate::collect::Collected;
use crate::events::names;
use crate::request::NamedEvents;
use barebench::event::{Family, Generic, Levels, What};
use barebench_board::Chip;
use barebench_report::results::{Series, Status};
use barebench_timing::cortex_a::Event::*;
use barebench_timing::cortex_a::Events;
use barebench_trace::Priced;
use barebench_wire::{EventCode, Hello};

const CPU_CYCLES: u64 = 0x11;

/// One event of Arm's that a model gives.
pub(crate) struct Modelled {
    number: u64,
    name: &'static str,
    /// The generic events that mean the same.
    generics: &'static [Generic],
    count: fn(&Events) -> u64,
    /// The part of the empty body's count that every other call has too. Misses are never part of it.
    overhead: fn(&Events) -> u64,
}

/// An event that happens whenever some code runs.
const fn regular(
    number: u64,
    name: &'static str,
    generics: &'static [Generic],
    count: fn(&Events) -> u64,
) -> Modelled {
    Modelled {
        number,
        name,
        generics,
        count,
        overhead: count,
    }
}

/// An event that follows what the caches and the predictors hold.
const fn miss(
    number: u64,
    name: &'static str,
    generics: &'static [Generic],
    count: fn(&Events) -> u64,
) -> Modelled {
    Modelled {
        number,
        name,
        generics,
        count,
        overhead: |_| 0,
    }
}

#[rustfmt::skip]
static ALL: [Modelled; 29] = {
    use Generic::*;
    [
        miss(0x01, "L1I_CACHE_REFILL", &[L1IcacheLoadMisses], |n| n[CodeRefill]),
        miss(0x02, "L1I_TLB_REFILL", &[ItlbLoadMisses], |n| n[CodeTlbRefill]),
        miss(0x03, "L1D_CACHE_REFILL", &[CacheMisses, L1DataMisses], |n| n[LoadRefill] + n[StoreRefill]),
        regular(0x04, "L1D_CACHE", &[CacheReferences, L1DataAccesses], |n| n[Load] + n[Store] - n[DeviceAccess]),
        miss(0x05, "L1D_TLB_REFILL", &[DtlbMisses, DtlbLoadMisses], |n| n[DataTlbRefill]),
        regular(0x06, "LD_RETIRED", &[Loads, L1DcacheLoads], |n| n[Load]),
        regular(0x07, "ST_RETIRED", &[Stores, L1DcacheStores], |n| n[Store]),
        regular(0x0c, "PC_WRITE_RETIRED", &[BranchesTaken], |n| n[BranchTaken]),
        miss(0x10, "BR_MIS_PRED", &[BranchMisses], |n| n[Misprediction]),
        regular(0x12, "BR_PRED", &[], |n| n[BranchTaken] + n[BranchNotTaken]),
        regular(0x13, "MEM_ACCESS", &[LoadsAndStores], |n| n[Load] + n[Store]),
        miss(0x15, "L1D_CACHE_WB", &[], |n| n[WriteBack]),
        miss(0x16, "L2D_CACHE", &[L2Accesses, L2DataAccesses], |n| second_level_reads(n) + n[StoreRefill] + n[WriteBack]),
        miss(0x17, "L2D_CACHE_REFILL", &[L2Misses, L2DataMisses], |n| n[SecondLevelReadRefill] + n[SecondLevelStoreRefill]),
        miss(0x18, "L2D_CACHE_WB", &[], |n| n[SecondLevelWriteBack]),
        regular(0x21, "BR_RETIRED", &[Branches], |n| n[BranchTaken] + n[BranchNotTaken]),
        miss(0x22, "BR_MIS_PRED_RETIRED", &[], |n| n[Misprediction]),
        Modelled {
            overhead: |n| n[FrontEndStall] - n[FrontEndLoss],
            ..miss(0x23, "STALL_FRONTEND", &[StalledCyclesFrontend], |n| n[FrontEndStall])
        },
        Modelled {
            overhead: |n| n[BackEndStall] - n[BackEndLoss],
            ..miss(0x24, "STALL_BACKEND", &[StalledCyclesBackend], |n| n[BackEndStall])
        },
        regular(0x25, "L1D_TLB", &[], |n| n[Load] + n[Store]),
        miss(0x2d, "L2D_TLB_REFILL", &[], |n| n[DataWalk] + n[CodeWalk]),
        miss(0x2f, "L2D_TLB", &[], |n| n[DataTlbRefill] + n[CodeTlbRefill]),
        miss(0x34, "DTLB_WALK", &[], |n| n[DataWalk]),
        miss(0x35, "ITLB_WALK", &[], |n| n[CodeWalk]),
        miss(0x42, "L1D_CACHE_REFILL_RD", &[L1DcacheLoadMisses], |n| n[LoadRefill]),
        miss(0x43, "L1D_CACHE_REFILL_WR", &[L1DcacheStoreMisses, LlcStores], |n| n[StoreRefill]),
        miss(0x50, "L2D_CACHE_RD", &[LlcLoads], second_level_reads),
        miss(0x52, "L2D_CACHE_REFILL_RD", &[LlcLoadMisses], |n| n[SecondLevelReadRefill]),
        miss(0x53, "L2D_CACHE_REFILL_WR", &[LlcStoreMisses], |n| n[SecondLevelStoreRefill]),
    ]
};

fn second_level_reads(counts: &Events) -> u64 {
    counts[CodeRefill] + counts[LoadRefill] + counts[CodeWalk] + counts[DataWalk]
}

/// What an event counts, if it counts at every privilege level. A model cannot tell the levels apart.
fn at_every_level(code: EventCode) -> Option<What> {
    barebench::Event::from_code(code)
        .filter(|event| event.levels == Levels::ALL)
        .map(|event| event.what)
}

fn arm_number(what: What) -> Option<u64> {
    match what {
        What::Native {
            family: Family::Arm,
            config,
            ..
        } => Some(config),
        _ => None,
    }
}

fn is_cpu_cycles(code: EventCode) -> bool {
    at_every_level(code).and_then(arm_number) == Some(CPU_CYCLES)
}

/// Whether this chip's model gives an event that an image is asked to count, beside the generic `cycles`.
pub(crate) fn gives(chip: &Chip, code: EventCode) -> bool {
    !chip.core.is_cortex_m() && (is_cpu_cycles(code) || Modelled::of(code).is_some())
}

impl Modelled {
    fn of(code: EventCode) -> Option<&'static Self> {
        let what = at_every_level(code)?;
        let is_match = |row: &&Self| {
            arm_number(what) == Some(row.number)
                || row
                    .generics
                    .iter()
                    .any(|&generic| what == What::Generic(generic))
        };
        ALL.iter().find(is_match)
    }

    /// The event with this name of Arm's or this generic name, and that name as the manual writes it.
    pub(crate) fn named(name: &str) -> Option<(&'static Self, &'static str)> {
        ALL.iter().find_map(|row| {
            let mut names = row
                .generics
                .iter()
                .map(|generic| generic.name())
                .chain([row.name]);
            Some((row, names.find(|known| known.eq_ignore_ascii_case(name))?))
        })
    }

    /// The event's count in each of the calls in `priced`.
    pub(crate) fn series(&self, name: &str, chip: &Chip, priced: &Priced) -> Series {
        let series = Series {
            status: Status::Simulated,
            reason: Some(format!(
                "from a model of the {chip}. No recording has confirmed its counts of events"
            )),
            model: Some(chip.to_string()),
            revision: barebench_timing::REVISION,
            ..blank(name.to_owned(), None)
        };
        let mut readings = priced.events.map(self.count);
        readings.empty = priced.events.empty.as_ref().map(self.overhead);
        let series = filled(series, readings);
        match &priced.wait {
            Some(wait) => lower_bound(series, &timing::waiting(wait)),
            None => series,
        }
    }
}

/// What takes the place of each of a benchmark's counts that the model gives.
pub(crate) fn figures(
    chip: &Chip,
    asked: &NamedEvents,
    benchmark: &Collected,
    hello: Option<&Hello>,
    sight: &Sight,
) -> Vec<Figure> {
    let given = benchmark
        .series
        .iter()
        .map(|counted| &counted.series)
        .filter(|counted| gives(chip, counted.event));
    given
        .map(|counted| {
            let name = names::shown(counted, &asked.counted, hello);
            let series = match (surveyed(sight), Modelled::of(counted.event)) {
                (Err(reason), _) => unsupported(&name, reason),
                (Ok(surveyed), Some(event)) => event.series(&name, chip, &surveyed.costs),
                (Ok(surveyed), None) => Series {
                    event: name,
                    ..timing::modelled(chip, &surveyed.costs)
                },
            };
            Figure {
                costliest_sample: costliest_sample(&series.samples),
                series,
                placement: Placement::Instead,
            }
        })
        .collect()
}
