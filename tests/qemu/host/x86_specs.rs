//! Where `encode` places x86 events. The expected values are from the vendors' tables.

use crate::crosscheck::encode_each;
use serde_json::Value;
use std::collections::BTreeSet;

#[track_caller]
fn events(pmu: &str, spec: &str) -> Vec<Value> {
    let row = encode_each(&["--pmu", pmu], &[spec]).remove(0);
    let events = row["events"].as_array();
    events.unwrap_or_else(|| panic!("{row}")).clone()
}

fn passes(pmu: &str, spec: &str) -> usize {
    let events = events(pmu, spec);
    let passes = events.iter().map(|event| event["pass"].as_u64().unwrap());
    passes.collect::<BTreeSet<_>>().len()
}

/// The values under these keys, with spaces between them.
fn show(event: &Value, keys: &str) -> String {
    let value = |key| event[key].to_string().replace('"', "");
    keys.split(' ').map(value).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_bus_queue_events_fit_one_pass_in_either_order() {
    let [references, allocations] = ["BSQ_cache_reference:RD_2ndL_MISS", "BSQ_allocation"];
    for order in [[references, allocations], [allocations, references]] {
        let placed = events("netburst", &order.join(","));
        assert_eq!(placed.len(), order.len());
        for (name, event) in order.iter().zip(placed) {
            let (escr, counters) = if *name == allocations {
                ("0x3a0", 0..2)
            } else {
                ("0x3a1", 2..4)
            };
            assert_eq!(show(&event, "pass escr_msr"), format!("0 {escr}"));
            assert!(counters.contains(&event["counter"].as_u64().unwrap()));
        }
    }
}

#[test]
fn pentium_4_sets_take_the_passes_that_the_wiring_demands() {
    for (spec, least) in [
        ("ITLB_reference,page_walk_type,BSQ_allocation", 1),
        ("instr_retired,uops_retired,mispred_branch_retired", 2),
        (
            "ITLB_reference,page_walk_type,BSQ_allocation,BPU_fetch_request",
            1,
        ),
        (
            "ITLB_reference,page_walk_type,BSQ_allocation,BPU_fetch_request,cycles",
            2,
        ),
        (
            "uops_retired,uops_retired:thr=1,uops_retired:thr=2,instr_retired",
            1,
        ),
        ("front_end_event:TAGLOADS,front_end_event:TAGSTORES", 2),
        (
            "uops_type:TAGLOADS,uops_type:TAGSTORES,front_end_event:NBOGUS",
            1,
        ),
        (
            "execution_event:x87_FP_uop,execution_event:scalar_DP_uop",
            1,
        ),
        (
            "replay_event:SP_LD_RET,load_port_replay,store_port_replay",
            1,
        ),
        (
            "replay_event:L1_LD_MISS:NBOGUS,replay_event:L1_LD_MISS:BOGUS",
            1,
        ),
    ] {
        assert_eq!(passes("netburst", spec), least, "{spec}");
    }
}

const METRICS: [(&str, &str); 9] = [
    ("L1_LD_MISS", "0x1000001 0x1 null null"),
    ("L2_LD_MISS", "0x1000002 0x1 null null"),
    ("DTLB_LD_MISS", "0x1000004 0x1 null null"),
    ("DTLB_ST_MISS", "0x1000004 0x2 null null"),
    ("DTLB_ALL_MISS", "0x1000004 0x3 null null"),
    ("BR_MSP", "0x1018000 0x10 null null"),
    ("MOB_LD_REPLAY", "0x1000200 0x1 0x3aa 0x600600c"),
    ("SP_LD_RET", "0x1000400 0x1 0x3af 0x800040c"),
    ("SP_ST_RET", "0x1000400 0x2 0x3ae 0xa00040c"),
];

#[test]
fn each_replay_metric_has_its_registers_and_a_pass_of_its_own() {
    let spec = METRICS
        .map(|(name, _)| format!("replay_event:{name}"))
        .join(",");
    assert_eq!(passes("netburst_p", &spec), 9);
    for (event, (_, values)) in events("netburst_p", &spec).iter().zip(METRICS) {
        let keys = "escr pebs_enable pebs_matrix_vert helper_escr_msr helper_escr";
        assert_eq!(show(event, keys), format!("0x1200020c {values}"));
    }
}

#[test]
fn an_event_that_counts_tags_takes_its_taggers_along() {
    let spec = "execution_event:NBOGUS1,x87_FP_uop:TAG1,packed_SP_uop:TAG0";
    let keys = "escr helper_escr helper2_escr";
    assert_eq!(
        show(&events("netburst", spec)[0], keys),
        "0x1800040c 0x900005c null"
    );
}

#[test]
fn the_example_in_cpustats_manual_encodes() {
    let spec = "pic12=branch_retired,emask12=0x4,pic14=branch_retired,emask14=0xf,sys";
    let keys = "counter counter_msr cccr_msr cccr escr_msr escr";
    let shown: Vec<_> = events("netburst", spec)
        .iter()
        .map(|event| show(event, keys))
        .collect();
    assert_eq!(
        shown,
        [
            "12 0x30c 0x36c 0x3b000 0x3cc 0xc00080c",
            "14 0x30e 0x36e 0x3b000 0x3cd 0xc001e0c"
        ]
    );
}

#[test]
fn specs_give_the_published_register_values() {
    for (pmu, spec, keys, values) in [
        ("netburst", "instructions", "escr cccr", "0x400060c 0x39000"),
        (
            "netburst_p",
            "instructions",
            "escr cccr",
            "0xe00020c 0x39000",
        ),
        ("netburst_p", "cycles:k", "escr cccr", "0x26000208 0x3d000"),
        ("netburst", "PAPI_l2_tcm", "escr", "0x180a000c"),
        ("netburst", "uops_retired,compare", "cccr", "0x79000"),
        ("skl", "mem_load_retired.l1_miss", "evtsel", "0x4308d1"),
        ("skl", "cpu_clk_unhalted.ref_tsc", "counter", "fixed2"),
        (
            "skl",
            "inst_retired.any",
            "counter evtsel",
            "fixed0 0x4300c0",
        ),
        (
            "skl",
            "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/",
            "extra",
            "0x10001",
        ),
        (
            "skl",
            "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=64",
            "extra extra_msr",
            "0x40 0x3f6",
        ),
        (
            "spr",
            "ocr.demand_rfo.l3_miss",
            "evtsel extra",
            "0x43012a 0x3f3fc00002",
        ),
        ("snb", "L1D_PEND_MISS:PENDING", "counter", "2"),
        ("hsw", "INST_RETIRED:PREC_DIST", "counter", "1"),
        ("nhm", "UNC_CLK_UNHALTED", "counter", "uncore_fixed"),
        (
            "amd64_fam19h_zen4",
            "cpu/event=0x1a0,umask=1/",
            "evtsel",
            "0x1004301a0",
        ),
        (
            "amd64_fam15h_interlagos",
            "RETIRED_SSE_OPS:ALL",
            "counter",
            "3",
        ),
    ] {
        assert_eq!(show(&events(pmu, spec)[0], keys), values, "{spec} on {pmu}");
    }
}

#[test]
fn intel_sets_take_the_passes_that_their_constraints_demand() {
    let offcore = |request| format!("OFFCORE_RESPONSE_0:{request}");
    let [two, three] = [
        &["DMND_RFO", "OTHER"][..],
        &["DMND_RFO", "OTHER", "DMND_DATA_RD"],
    ]
    .map(|requests| requests.iter().map(offcore).collect::<Vec<_>>().join(","));
    for (pmu, spec, least) in [
        ("nhm", "L1D:REPL,L1D:M_REPL,L1D:M_EVICT", 2),
        (
            "nhm",
            "branches,branch-misses,L1D:REPL,L1D:M_REPL,cycles,UNC_DRAM_OPEN:CH0",
            1,
        ),
        ("nhm", &two, 2),
        ("skl", &two, 1),
        ("skl", &three, 2),
        (
            "skl",
            "FRONTEND_RETIRED:DSB_MISS,FRONTEND_RETIRED:L1I_MISS",
            2,
        ),
    ] {
        assert_eq!(passes(pmu, spec), least, "{spec} on {pmu}");
    }
}

#[test]
fn what_would_count_wrongly_is_refused_with_its_cause() {
    for (pmu, spec, cause) in [
        ("netburst", "instr_completed", "instr_completed"),
        ("netburst", "instr_retired,emask=0", "empty mask"),
        (
            "netburst",
            "instr_retired,emask=0x10",
            "a bit that this event lacks",
        ),
        ("netburst", "instr_retired,tag=1", "tag for execution_event"),
        ("netburst", "instr_retired:thr=16", "15"),
        (
            "netburst",
            "instr_retired,active_thread=1",
            "no Hyper-Threading",
        ),
        ("netburst", "pic0=instr_retired", "that counter"),
        (
            "netburst",
            "replay_event:L1_LD_MISS:L2_LD_MISS",
            "two metrics",
        ),
        (
            "netburst",
            "execution_event,x87_FP_uop:TAG0,packed_SP_uop:TAG0,packed_DP_uop:TAG0",
            "only two events",
        ),
        (
            "skl",
            "OFFCORE_RESPONSE_0:DMND_RFO:ldlat=4",
            "another kind of event",
        ),
        ("skl", "r01b7", "second register"),
        ("skl", "INST_RETIRED:ANY_P:e", "c=1"),
        ("icl", "INST_RETIRED:ANY_P:t", "both threads"),
        ("amd64_k8_revg", "RETIRED_INSTRUCTIONS:g", "reserves"),
    ] {
        let row = encode_each(&["--pmu", pmu], &[spec]).remove(0);
        let error = row["error"].as_str().unwrap_or_default();
        assert!(error.contains(cause), "{row}");
    }
}
