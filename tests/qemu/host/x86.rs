//! The x86 drivers as they are shipped: stepped against models, and on QEMU's cores with no PMU.

use crate::support::{Ran, barebench, boot, build_kernel, root, run_bench, tool};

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
fn nehalems_uncore_counts_by_name_in_the_same_pass_as_its_core() {
    let ran = stepped(
        "Nehalem",
        "instructions,UNC_QMC_NORMAL_READS:ANY,UNC_CLK_UNHALTED",
    );
    let rows = ran
        .rows()
        .into_iter()
        .filter(|row| row["benchmark"] == "rounds");
    // In the model every load reads memory, and the clock ticks six times an instruction.
    let counts: Vec<_> = rows
        .map(|row| ["pass", "min", "max"].map(|field| row[field].as_u64()))
        .collect();
    assert_eq!(
        counts,
        [151, 50, 906].map(|count| [0, count, count].map(Some))
    );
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
/// XSAVE goes too, since the board's remedy for a QEMU hang on it depends on that bit.
fn report_from_the_time_stamp_counter(models: &[&str]) {
    let image = build_kernel(BOARD, &["--bench", "exact"]);
    let disguised = models
        .iter()
        .map(|model| format!("{model},hypervisor=off,xsave=off"));
    for cpu in models.iter().map(ToString::to_string).chain(disguised) {
        let mut runner = barebench(root());
        runner
            .arg("runner")
            .arg(&image)
            .args(["--bench", "--format=json", "--cpu", &cpu]);
        let ran = Ran::of(runner.args(["--events=instructions,branches", "some"])).exits(0);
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
    report_from_the_time_stamp_counter(&["Nehalem", "kvm64", "Opteron_G1", "phenom", "EPYC"]);
}

#[test]
fn slow_every_64_bit_cpu_of_qemu_reports_without_a_fault() {
    /// The CPUs that lack long mode, or run under KVM only.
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
    report_from_the_time_stamp_counter(&models);
}
