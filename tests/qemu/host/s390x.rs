//! The s390x drivers, with their compiled instructions trapped into the model.

use crate::support::{Ran, barebench, boot, build_kernel, kernels_dir, root, run_bench, tool};

const BOARD: &str = "s390x-ccw";

/// The arguments that have QEMU translate one instruction at a time. Release 9 renamed them.
fn stepwise() -> &'static [&'static str] {
    let help = Ran::of(tool("qemu-system-s390x", root()).arg("-help"));
    if help.stdout.contains("one-insn-per-tb") {
        &["-accel", "tcg,one-insn-per-tb=on"]
    } else {
        &["-singlestep"]
    }
}

fn qemu_args() -> String {
    format!("--qemu-args={}", stepwise().join(" "))
}

#[test]
fn the_counter_layer_counts_takes_alerts_and_samples_across_a_table_link() {
    let kernel = build_kernel(BOARD, &["--example", "s390x_trapped", "-F", "s390x"]);
    // The model's counters go up by their own number, but for cycles and instructions.
    let counts = "[200, 100, 0, 0, 6400, 8300, 12800, 28600, 44800, 44900]";
    let samples = (511 + 2) * 126;
    let right = format!(
        "ECCTR: {counts} with 20 ECCTR and 0 STCCTM\n\
         STCCTM: {counts} with 0 ECCTR and 10 STCCTM\n\
         alert: prohibited, then 5\n\
         sampling: {samples} kept, {samples} tagged, 2 links\n\
         exit 0\n"
    );
    assert_eq!(boot(BOARD, None, &kernel, stepwise()), right);
}

#[test]
fn a_benchmark_is_measured_through_ecctr_and_an_unauthorised_set_is_prohibited() {
    let events = "instructions,cycles,cpum_cf::DTLB2_WRITES,cpum_cf::AES_CYCLES";
    let ran = run_bench(
        "s390x_trapped",
        &[BOARD],
        &[&qemu_args(), "--events", events, "some", "losing"],
    )
    .exits(0);
    assert_eq!(ran.exact(BOARD, "some", "instructions"), 137);
    assert_eq!(ran.row(BOARD, "some", "cycles")["min"], 2 * 137);
    assert_eq!(ran.row(BOARD, "some", "DTLB2_WRITES")["min"], 129 * 137);
    for (benchmark, event, cause) in [
        ("some", "AES_CYCLES", "may not use the counter's set"),
        ("losing", "instructions", "loss of counter data"),
    ] {
        let row = ran.row(BOARD, benchmark, event);
        assert!(
            row["status"] == "prohibited" && row.get("min").is_none(),
            "{row}"
        );
        assert!(row["reason"].as_str().unwrap().contains(cause), "{row}");
    }
}

#[test]
fn slow_a_profile_comes_from_the_sampling_facility() {
    let profile = |bench, period| {
        let mut command = barebench(&kernels_dir());
        command.args(["profile", "--quiet", "--format", "json", "--board", BOARD]);
        command.arg(qemu_args());
        Ran::of(command.args(["--bench", bench, "--sample", period, "calling", "many"]))
    };
    let rows = profile("s390x_trapped", "20").exits(0).rows();
    // 1001 instructions at two cycles each.
    assert!(
        rows[0]["function"]
            .as_str()
            .unwrap()
            .ends_with("long_function"),
        "{rows:?}"
    );
    assert!(
        rows[0]["samples"] == 100 || rows[0]["samples"] == 101,
        "{rows:?}"
    );

    let too_short = profile("s390x_trapped", "1").exits(2).stderr;
    assert!(
        too_short.contains("outside this machine's limits"),
        "{too_short}"
    );
    let absent = profile("exact", "20").exits(2).stderr;
    assert!(absent.contains("cannot sample here"), "{absent}");
}

#[test]
fn a_qemu_that_lacks_the_cpu_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let qemu = folder.path().join("qemu-system-s390x");
    std::fs::write(&qemu, "#!/bin/sh\necho 'QEMU emulator version 6.2.0'\n").unwrap();
    std::fs::set_permissions(&qemu, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = barebench(&kernels_dir());
    command.env(
        "PATH",
        format!(
            "{}:{}",
            folder.path().display(),
            std::env::var("PATH").unwrap()
        ),
    );
    let said = Ran::of(command.args(["run", "-q", "--bench=exact", "--board", BOARD]))
        .exits(2)
        .stderr;
    assert!(said.contains("needs 7.1 or later"), "{said}");
}
