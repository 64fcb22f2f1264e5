//! The x86 drivers as they are shipped: stepped against models, and on QEMU's cores with no PMU.

use crate::support::{Ran, boot, build_kernel, root, run_bench, tool};

const BOARD: &str = "x86_64-pc";

fn stepped(cpu: &str, events: &str) -> Ran {
    let arguments = ["--features=x86", "--cpu", cpu, "--events", events];
    run_bench("stepped", &[BOARD], &arguments).exits(0)
}

/// A model takes two cycles an instruction, which the time-stamp counter could not show.
fn counts_n_as_n(cpu: &str) {
    let ran = stepped(cpu, "instructions,cycles,branches");
    for (benchmark, instructions, branches) in [
        ("empty", 0, 0),
        ("one", 1, 0),
        ("some", 137, 0),
        ("rounds", 151, 50),
    ] {
        assert_eq!(ran.exact(BOARD, benchmark, "instructions"), instructions);
        for (event, count) in [("cycles", 2 * instructions), ("branches", branches)] {
            let row = ran.row(BOARD, benchmark, event);
            assert!(row["min"] == count && row["max"] == count, "{row}");
        }
    }
}

#[test]
fn a_stepped_nehalem_counts_n_as_n() {
    counts_n_as_n("Nehalem");
}

#[test]
fn a_stepped_pentium_4_counts_n_as_n() {
    counts_n_as_n("qemu64,vendor=GenuineIntel,family=15,model=4");
}

#[test]
fn a_stepped_sapphire_rapids_counts_n_as_n() {
    counts_n_as_n("Skylake-Server,model=143");
}

#[test]
fn a_stepped_zen_2_counts_n_as_n() {
    counts_n_as_n("EPYC-Rome");
}

#[test]
fn a_stepped_zen_4_counts_n_as_n() {
    counts_n_as_n("EPYC-Milan,model=17");
}

#[test]
fn the_counter_layer_works_with_and_without_a_pmu() {
    let kernel = build_kernel(BOARD, &["--example", "x86_counters", "-F", "x86"]);
    boot(BOARD, Some("Nehalem"), &kernel, &[]);
}

/// With the hypervisor bit off, detection goes by family and model, and must rely on reading back.
fn reports_from_the_time_stamp_counter(model: &str) {
    for cpu in [model, &format!("{model},hypervisor=off")] {
        let arguments = ["--cpu", cpu, "--events", "instructions,branches", "some"];
        let ran = run_bench("exact", &[BOARD], &arguments).exits(0);
        assert_eq!(ran.exact(BOARD, "some", "instructions"), 137, "{cpu}");
        let branches = ran.row(BOARD, "some", "branches");
        let says_so = branches["reason"]
            .as_str()
            .is_some_and(|reason| reason.contains("only a timer"));
        assert!(
            branches["status"] == "unsupported" && says_so,
            "{cpu}: {branches}"
        );
    }
}

#[test]
fn the_cpus_whose_pmu_has_no_cpuid_bit_report_without_a_fault() {
    for model in ["Nehalem", "kvm64", "Opteron_G1", "phenom", "EPYC"] {
        reports_from_the_time_stamp_counter(model);
    }
}

#[test]
fn slow_every_64_bit_cpu_of_qemu_reports_without_a_fault() {
    /// These lack long mode, or run under KVM only.
    const OTHERS: [&str; 11] = [
        "486", "athlon", "base", "coreduo", "host", "kvm32", "n270", "pentium", "pentium2",
        "pentium3", "qemu32",
    ];
    let listing = Ran::of(tool("qemu-system-x86_64", root()).args(["-cpu", "help"])).exits(0);
    let lines = listing
        .stdout
        .lines()
        .skip(1)
        .take_while(|line| !line.is_empty());
    let models: Vec<_> = lines
        .filter_map(|line| line.trim_start_matches("x86").split_whitespace().next())
        .filter(|model| !OTHERS.contains(&model.trim_end_matches("-v1")))
        .collect();
    assert!(models.len() > 80, "{models:?}");
    models
        .into_iter()
        .for_each(reports_from_the_time_stamp_counter);
}
