//! The kernels boot wherever QEMU enters them, and the host board is an ordinary program.

use crate::support::{Ran, boot, build_kernel, kernels_dir, root, run_bench, tool};
use std::path::Path;

const MACHINE: [&str; 4] = ["--example", "machine", "-F", "bare"];

#[track_caller]
fn boots(board: &str, cpu: &str, kernel: &Path, arguments: &[&str], level: u8) {
    let expected = format!(
        "level {level}\nmmu true\ncaches true\nsimd 42\nfloat 4.5\nrelocated\nzeroed true\n\
         heap 1000\nstack 1000000\nexit 0\n"
    );
    assert_eq!(
        boot(board, Some(cpu), kernel, arguments),
        expected,
        "{cpu} {arguments:?}"
    );
}

/// `levels` are those after entry at EL1, EL2 and EL3. A second core must not print.
fn boots_at_every_level(board: &str, cpus: &[&str], levels: [u8; 3]) {
    let kernel = build_kernel(board, &MACHINE);
    for cpu in cpus {
        let machines = ["secure=off", "virtualization=on", "secure=on"];
        for (machine, level) in machines.into_iter().zip(levels) {
            boots(board, cpu, &kernel, &["-M", machine, "-smp", "2"], level);
        }
    }
}

#[test]
fn armv7_boots_in_supervisor_hyp_and_secure_mode() {
    boots_at_every_level("armv7-virt", &["cortex-a7", "cortex-a15", "max"], [1; 3]);
}

#[test]
fn aarch64_stays_at_the_level_where_it_is_entered() {
    boots_at_every_level(
        "aarch64-virt",
        &["cortex-a53", "neoverse-n1", "max"],
        [1, 2, 3],
    );
}

#[test]
fn slow_the_pc_boots_on_each_machine_and_on_old_and_new_cpus() {
    let kernel = build_kernel("x86_64-pc", &MACHINE);
    for cpu in ["qemu64", "Opteron_G4", "max"] {
        boots("x86_64-pc", cpu, &kernel, &[], 0);
    }
    for machine in ["pc", "q35"] {
        boots("x86_64-pc", "Nehalem", &kernel, &["-M", machine], 0);
    }
}

#[test]
fn slow_the_pc_boots_on_every_64_bit_cpu() {
    const NOT_64_BIT: [&str; 8] = [
        "486", "athlon", "base", "coreduo", "kvm32", "n270", "pentium", "qemu32",
    ];
    let kernel = build_kernel("x86_64-pc", &MACHINE);
    let help = Ran::of(tool("qemu-system-x86_64", root()).args(["-cpu", "help"])).exits(0);
    let models = help
        .stdout
        .split_whitespace()
        .filter(|word| word.ends_with("-v1"));
    let models: Vec<_> = models
        .filter(|model| !NOT_64_BIT.iter().any(|old| model.starts_with(old)))
        .collect();
    assert!(models.len() > 20, "{}", help.stdout);
    for cpu in models {
        boots("x86_64-pc", cpu, &kernel, &[], 0);
    }
}

#[test]
fn slow_armv7_counts_with_hardware_floating_point() {
    let ran = run_bench("exact", &["armv7-virt"], &["--target=armv7a-none-eabihf"]).exits(0);
    assert_eq!(ran.exact("armv7-virt", "some", "instructions"), 137);
}

#[test]
fn slow_with_no_runner_the_host_prints_a_table_and_takes_test_arguments() {
    let run = |arguments: &[&str]| {
        let mut cargo = tool("cargo", &kernels_dir());
        Ran::of(
            cargo
                .args(["test", "--quiet", "--bench", "failures", "--"])
                .args(arguments),
        )
    };
    let ran = run(&["--test-threads", "1", "--nocapture", "fine_before"]).exits(0);
    let names: Vec<_> = ran
        .stdout
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(
        names.starts_with(&["benchmark", "fine_before"]),
        "{}",
        ran.stdout
    );
    assert!(names.ends_with(&["fine_before", "done"]), "{}", ran.stdout);
    assert!(!ran.stdout.contains('\0'), "a defmt frame is in the table");

    let listed = run(&["--list", "fine_"]).exits(0).stdout;
    assert_eq!(
        listed,
        "fine_before: benchmark\nfine_allocation: benchmark\nfine_after: benchmark\n"
    );
    let ungated = run(&["--baseline", "nosuch", "--fail-above", "0"]).exits(2);
    assert!(
        ungated
            .stderr
            .contains("--baseline needs barebench's runner")
    );

    let ran = run(&["bad_panic"]).exits(1);
    let last = ran.stdout.lines().last().unwrap();
    assert!(
        last.starts_with("bad_panic") && last.contains("panicked at"),
        "{last}"
    );
}
