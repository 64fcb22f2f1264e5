//! Baselines, which need a crate that can change, and set-ups that cannot be traced.

use super::traced;
use crate::support::{Ran, barebench, kernels_dir, root, tool};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

fn write_crate(folder: &Path, reads: usize, helper: &str) {
    let root = root().display();
    let manifest = format!(
        r#"package = {{ name = "changing", edition = "2024" }}
        bench = [{{ name = "bare", harness = false }}]
        workspace = {{}}
        dev-dependencies.barebench.path = "{root}"
        dev-dependencies.barebench-boards.path = "{root}/boards""#
    );
    let bench = format!(
        r#"#![no_std]
        #![no_main]
        barebench_boards::main!(work: ["../a", "__/A"]);
        #[inline(never)]
        fn read() {{
            unsafe {{ core::arch::asm!(".rept {reads}", "ldr xzr, [sp]", ".endr") }}
        }}
        #[inline(never)]
        fn {helper}() {{
            unsafe {{ core::arch::asm!("nop") }}
        }}
        fn work(b: &mut barebench::Bencher, _: &str) {{
            b.bench(|| (read(), {helper}()));
        }}"#
    );
    fs::create_dir_all(folder.join("benches")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("benches/bare.rs"), bench).unwrap();
}

#[test]
fn baselines_show_what_changed_and_gate_simulated_events() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // Commas separate QEMU's options, and the plugin lies in this folder.
    let temporary = folder.join("a, b");
    fs::create_dir(&temporary).unwrap();
    let run = |arguments: &str| {
        let mut command = barebench(folder);
        command.env("TMPDIR", &temporary).args(arguments.split(' '));
        Ran::of(command.args(["--quiet", "--board=aarch64-virt"]))
    };
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    write_crate(folder, 100, "old");
    assert!(
        run("profile --baseline=main")
            .exits(2)
            .stderr
            .contains("--save-baseline main")
    );
    run("profile --save-baseline=main --output-dir=out").exits(0);
    // Each of two benchmarks has a flame graph of its instructions, one of its cycles, and a file for Callgrind.
    assert_eq!(
        folder
            .join("out/aarch64-virt/bare")
            .read_dir()
            .unwrap()
            .count(),
        6
    );
    assert!(
        run("profile --baseline=main")
            .exits(0)
            .stdout
            .contains("no function changed")
    );
    run("run --simulate --save-baseline=main").exits(0);
    let gate = "run --simulate --baseline=main --fail-above=L1-dcache-loads=1";
    run(gate).exits(0);

    write_crate(folder, 130, "new");
    let table = run("profile --baseline=main").exits(0).stdout;
    let words = table.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in [
        "+30 since",
        "131 +30 131 +30 132 +30 132 +30 bare::read",
        "2 +2 2 +2 3 +3 3 +3 bare::new (new)",
        "0 -2 0 -2 0 -3 0 -3 bare::old (gone)",
    ] {
        assert!(words.contains(row), "{table}");
    }
    assert!(run(gate).exits(1).stderr.contains("L1-dcache-loads"));

    let saved = folder.join("benches/baselines/profiles/main.json");
    fs::write(&saved, "{").unwrap();
    assert!(
        run("profile --save-baseline=main")
            .exits(2)
            .stderr
            .contains("main.json")
    );
    assert_eq!(fs::read_to_string(saved).unwrap(), "{");
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}

#[test]
fn a_qemu_without_plugins_is_told_apart() {
    let folder = tempfile::tempdir().unwrap();
    let real = Ran::of(tool("sh", root()).args(["-c", "command -v qemu-system-arm"])).stdout;
    let stand_in = folder.path().join("qemu-system-arm");
    fs::write(
        &stand_in,
        format!("#!/bin/sh\ncase \"$*\" in *-plugin*) echo invalid option >&2; exit 1; esac\nexec '{}' \"$@\"\n", real.trim()),
    )
    .unwrap();
    fs::set_permissions(stand_in, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        folder.path().display(),
        std::env::var("PATH").unwrap()
    );
    let arguments = [
        "profile",
        "nested",
        "--quiet",
        "--bench=traced",
        "--board=armv7-virt",
    ];
    let ran = Ran::of(barebench(&kernels_dir()).env("PATH", &path).args(arguments)).exits(2);
    assert!(ran.stderr.contains("--enable-plugins"), "{}", ran.stderr);

    // The counts need no trace.
    let arguments =
        "run --quiet --bench=fooled --features=bare --board=cortex-m4 --format=json honest";
    let ran = Ran::of(
        barebench(&kernels_dir())
            .env("PATH", path)
            .args(arguments.split(' ')),
    )
    .exits(0);
    assert_eq!(ran.exact("cortex-m4", "honest", "instructions"), 137);
    let reason = ran.row("cortex-m4", "honest", "cycles")["reason"].to_string();
    assert!(reason.contains("--enable-plugins"), "{reason}");
}

#[test]
fn bad_usage_names_its_cause() {
    for (board, arguments, cause) in [
        ("host", "profile", "QEMU"),
        ("host", "leaks", "QEMU"),
        ("host", "run --simulate", "QEMU"),
        ("armv7-virt", "run --l1d=32K,8,64", "--simulate"),
        ("armv7-virt", "run --simulate --l1d=32K,3,64", "multiple"),
        ("armv7-virt", "leaks --secrets=1", "--secrets"),
        ("armv7-virt", "profile nothing", "no benchmark matches"),
    ] {
        let ran = traced(&[board], arguments).exits(2);
        assert!(ran.stderr.contains(cause), "{arguments}: {}", ran.stderr);
    }
}
