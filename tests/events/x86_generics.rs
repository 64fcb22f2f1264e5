//! The drivers' own tables of generic events, against the names in the vendors' catalogs.

use crate::encode;
use barebench::Event;
use barebench::event::x86::Processor;

const FROM_HASWELL: &str = "hsw bdw skl skx icl icx spr";
const FROM_SANDY_BRIDGE: &str = "snb ivb hsw bdw skl skx icl icx spr";
const NEHALEM: &str = "nhm wsm wsm_dp";
const ZEN: &str = "amd64_fam17h_zen2 amd64_fam19h_zen3 amd64_fam19h_zen4";

#[rustfmt::skip]
const SAME: &[(&str, &str, &str)] = &[
    (NEHALEM, "PAPI_ld_ins", "MEM_INST_RETIRED:LOADS"),
    (NEHALEM, "PAPI_sr_ins", "MEM_INST_RETIRED:STORES"),
    (NEHALEM, "PAPI_l1_dcm", "L1D:REPL"),
    (NEHALEM, "PAPI_l2_tcm", "L2_RQSTS:MISS"),
    (NEHALEM, "PAPI_l2_ldm", "L2_RQSTS:LD_MISS"),
    (NEHALEM, "PAPI_l2_icm", "L2_RQSTS:IFETCH_MISS"),
    (NEHALEM, "PAPI_tlb_dm", "DTLB_MISSES:ANY"),
    (NEHALEM, "PAPI_res_stl", "RESOURCE_STALLS:ANY"),
    (NEHALEM, "L1-icache-load-misses", "L1I:MISSES"),
    (NEHALEM, "stalled-cycles-frontend", "UOPS_ISSUED:ANY:c=1:i"),
    ("snb ivb hsw bdw", "L1-dcache-loads", "MEM_UOPS_RETIRED:ALL_LOADS"),
    ("skl skx icl icx spr", "L1-dcache-loads", "MEM_INST_RETIRED:ALL_LOADS"),
    ("skl skx icl icx spr", "L1-dcache-stores", "MEM_INST_RETIRED:ALL_STORES"),
    ("skl skx icl icx spr", "dTLB-load-misses", "DTLB_LOAD_MISSES:WALK_COMPLETED"),
    ("skl skx icl icx spr", "iTLB-load-misses", "ITLB_MISSES:WALK_COMPLETED"),
    ("nhm wsm snb hsw bdw skl", "PAPI_br_cn", "BR_INST_RETIRED:CONDITIONAL"),
    ("icl icx spr", "PAPI_br_cn", "BR_INST_RETIRED:COND"),
    ("icl icx spr", "PAPI_br_tkn", "BR_INST_RETIRED:COND_TAKEN"),
    (FROM_SANDY_BRIDGE, "PAPI_l1_dcm", "L1D:REPLACEMENT"),
    (FROM_SANDY_BRIDGE, "PAPI_l2_icr", "L2_RQSTS:ALL_CODE_RD"),
    (FROM_SANDY_BRIDGE, "PAPI_l2_icm", "L2_RQSTS:CODE_RD_MISS"),
    (FROM_SANDY_BRIDGE, "PAPI_l2_stm", "L2_RQSTS:RFO_MISS"),
    (FROM_HASWELL, "PAPI_l2_ldm", "L2_RQSTS:DEMAND_DATA_RD_MISS"),
    (FROM_HASWELL, "PAPI_l3_tcm", "LONGEST_LAT_CACHE:MISS"),
    ("amd64_k8_revg amd64_fam10h_barcelona", "PAPI_hw_int", "INTERRUPTS_TAKEN"),
    (ZEN, "branches", "RETIRED_BRANCH_INSTRUCTIONS"),
    (ZEN, "PAPI_br_cn", "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"),
    (ZEN, "PAPI_fp_ops", "RETIRED_SSE_AVX_FLOPS:ANY"),
    ("amd64_fam1ah_zen5", "PAPI_fp_ops", "FP_RET_SSE_AVX_OPS:ALL"),
    ("adl_core mtl_core gnr", "dTLB-load-misses", "DTLB_LOAD_MISSES:WALK_COMPLETED"),
    (ZEN, "PAPI_ld_ins", "LS_DISPATCH:LD_DISPATCH:LD_ST_DISPATCH"),
];

#[test]
fn the_last_level_cache_is_asked_what_the_vendors_table_asks() {
    for (pmus, generic, response) in [
        ("adl_core mtl_core", "LLC-stores", "DEMAND_RFO.ANY_RESPONSE"),
        (
            "adl_core mtl_core",
            "LLC-store-misses",
            "DEMAND_RFO.L3_MISS",
        ),
        (
            "icl icx spr gnr adl_core mtl_core lnl_core arl_core ptl_core",
            "LLC-load-misses",
            "DEMAND_DATA_RD.L3_MISS",
        ),
    ] {
        for pmu in pmus.split(' ') {
            let [generic_filter, native_filter] = [generic, &format!("OCR:{response}")]
                .map(|spec| encode(pmu, spec)[0].registers["extra"]);
            assert_eq!(generic_filter, native_filter, "{generic} on {pmu}");
        }
    }
}

/// A raw number has only the driver's own rules to place it.
#[test]
fn a_raw_event_goes_on_no_counter_that_the_vendors_table_forbids() {
    for name in [
        "adl_core", "mtl_core", "lnl_core", "arl_core", "ptl_core", "nvl_core", "gnr",
    ] {
        let pmu = crate::pmu(name);
        let processor = Processor::from_identity(&pmu.identity).unwrap();
        let mut compared = 0;
        for (entry, mask) in pmu.catalog.rows() {
            let spec = format!("{}:{}", entry.name, mask.map_or("", |mask| mask.name));
            let Ok(spec) = pmu.parse(spec.trim_end_matches(':')) else {
                continue;
            };
            let named = spec.events()[0];
            let raw = Event::new(named.what);
            let counters = |event| {
                processor
                    .encode(event)
                    .map_or(0, |encoding| encoding.counters().0 & 0xff)
            };
            assert_eq!(counters(raw), counters(named), "{name}: {}", spec.name(0));
            compared += 1;
        }
        assert!(compared > 100, "{name}: {compared}");
    }
}

#[test]
fn a_generic_event_has_the_selector_of_the_event_that_it_stands_for() {
    for (pmus, generic, native) in SAME {
        for pmu in pmus.split(' ') {
            let [generic_selector, native_selector] =
                [generic, native].map(|spec| encode(pmu, spec)[0].registers["evtsel"]);
            assert_eq!(generic_selector, native_selector, "{generic} on {pmu}");
        }
    }
}
