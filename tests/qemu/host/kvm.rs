//! `--kvm`, with a script in the place of QEMU, so that nothing depends on this machine's KVM.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use crate::chips::{scratch, with_programs};
use crate::support::{Ran, Scratch};

fn run(scratch: &Scratch, script: &str) -> Ran {
    let version = "[ $1 = --version ] && exec echo QEMU emulator version 10.0.0";
    scratch.write_script(
        "bin/qemu-system-x86_64",
        &format!("#!/bin/bash\n{version}\n{script}\n"),
    );
    let arguments = "run -q --kvm --format json -e ticks --samples 5";
    Ran::of(&mut with_programs(
        scratch,
        &scratch.dir().join("bin"),
        arguments,
    ))
}

#[test]
fn its_figures_are_not_emulated_and_a_missing_pmu_is_explained() {
    let scratch = scratch("few");
    // Emulation on the host's clock stands for a guest with no PMU.
    let ran = run(
        &scratch,
        r#"[[ "$*" = *"-cpu host,pmu=on "*"-accel kvm"* && "$*" != *icount* ]] || exit 9
        [ $(nproc) = 1 ] || exit 8
        words=("${@/#kvm/tcg}")
        PATH=${PATH#*:} exec timeout --foreground 300 qemu-system-x86_64 "${words[@]/#host,pmu=on/max}""#,
    );
    let ran = ran.exits(0);
    let row = ran.row("x86_64-kvm", "few", "ticks");
    assert!(
        row["status"] == "measured" && row["emulated"] == false,
        "{row}"
    );
    assert!(ran.stderr.contains("enable_pmu"), "{}", ran.stderr);
}

#[test]
fn each_of_qemus_refusals_gets_its_remedy() {
    let scratch = scratch("few");
    for (refusal, remedy) in [
        (
            "Could not access KVM kernel module: Permission denied",
            "usermod -aG kvm",
        ),
        (
            "Could not access KVM kernel module: No such file or directory",
            "KVM is absent",
        ),
        (
            "-accel kvm: invalid accelerator kvm",
            "this QEMU has no KVM",
        ),
        (
            "'pmu' feature not supported by KVM on this host",
            "KVM has no PMU here",
        ),
    ] {
        let said = run(&scratch, &format!("echo \"{refusal}\" >&2; exit 1"))
            .exits(2)
            .stderr;
        assert!(said.contains(refusal) && said.contains(remedy), "{said}");
    }
}

#[test]
fn a_kvm_that_emulates_the_guest_is_refused() {
    let script = r#"words=("${@/#kvm/tcg}")
        PATH=${PATH#*:} exec timeout --foreground 300 qemu-system-x86_64 "${words[@]/#host,pmu=on/max}" -icount 10"#;
    let ran = run(&scratch("few"), script).exits(2);
    assert!(
        ran.stdout.is_empty() && ran.stderr.contains("emulates privileged code"),
        "{ran:?}"
    );
}
