//! The command for Windows, under Wine. `./make test-wine` sets that up, and runs these tests.
//!
//! The command must print what the command for Linux prints.

use crate::support::{Ran, Scratch, barebench, benchmarks, root, target_dir, tool, until_timeout};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Each run of the tests has a crate of this name, so that Wine builds its dependencies once.
const MANIFEST: &str = "[package]\nname = \"user\"\nversion = \"0.2.0\"\nedition = \"2024\"\n";

fn on_windows(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

/// `arguments` are separated by spaces.
fn cargo(folder: &Path, arguments: &str) -> Ran {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).unwrap();
    let mut wine = tool("timeout", folder);
    for variable in ["CARGO", "RUSTC", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        wine.env_remove(variable);
    }
    wine.env("CARGO_HOME", on_windows(&home))
        .env("CARGO_TARGET_DIR", on_windows(&target_dir().join("wine")))
        .env("CARGO_NET_OFFLINE", "true");
    Ran::of(
        wine.args(["900", "wine", "cargo"])
            .args(arguments.split(' ')),
    )
}

/// What both commands print, which must be the same.
#[track_caller]
fn both(folder: &Path, arguments: &str, status: i32) -> Ran {
    let linux = Ran::of(barebench(folder).args(arguments.split(' '))).exits(status);
    let windows = cargo(folder, &format!("barebench {arguments}")).exits(status);
    assert_eq!(windows.stdout, linux.stdout, "{arguments}");
    windows
}

fn set_up(list: &str, items: &str) -> Scratch {
    let scratch = Scratch::new(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", "#![no_std]\n"),
        ("benches/bare.rs", &benchmarks(list, items)),
    ]);
    std::os::unix::fs::symlink(root(), scratch.dir().join("checkout")).unwrap();
    cargo(scratch.dir(), r"barebench init --path .\checkout").exits(0);
    // Linux reads the manifest that Windows wrote.
    assert!(!scratch.read("Cargo.toml").contains('\\'));
    scratch
}

#[test]
#[ignore = "needs Wine"]
fn events_are_listed_and_encoded_and_a_capture_is_read() {
    let fixtures = root().join("tests/qemu/fixtures");
    for (arguments, status, words) in [
        ("events --pmu arm_ac53", 0, "L1D_CACHE_REFILL"),
        (
            "encode --pmu skl br_inst_retired.conditional:u",
            0,
            "0x4101c4",
        ),
        (
            "capture --format=json --board=old --elf format-1.elf format-1.bin",
            1,
            "fine_before",
        ),
    ] {
        assert!(both(&fixtures, arguments, status).stdout.contains(words));
    }
}

#[test]
#[ignore = "needs Wine"]
fn a_crate_is_set_up_tested_and_built_for_a_board() {
    let items = "fn add(b: &mut Bencher) { b.with_inputs(|| 2u32).bench_values(|n| n + 2); }";
    let scratch = set_up("add", items);
    let tested = cargo(scratch.dir(), "test --all-targets").exits(0);
    assert!(tested.stdout.contains("add "), "{}", tested.stdout);

    let image = "barebench image --board armv7-raspi2b --output kernel7.img";
    cargo(scratch.dir(), image).exits(0);
    let kernel = scratch.dir().join("kernel7.img");
    let booted = crate::support::qemu("armv7-raspi2b", None, &kernel).output();
    fs::write(scratch.dir().join("console"), booted.unwrap().stdout).unwrap();
    let capture = "barebench capture console --format=json --save-baseline main";
    let ran = cargo(scratch.dir(), capture).exits(0);
    // A load, the addition and a store.
    assert_eq!(ran.exact("armv7-raspi2b", "add", "instructions"), 3);
    cargo(
        scratch.dir(),
        "barebench report --from main --output page.html",
    )
    .exits(0);
    assert!(scratch.read("page.html").contains("armv7-raspi2b"));
}

#[test]
#[ignore = "needs Wine"]
fn without_qemu_the_hints_are_for_windows() {
    let scratch = set_up("", "");
    for (board, hint) in [("cortex-m4", "winget install"), ("host", "needs Linux")] {
        let ran = cargo(scratch.dir(), &format!("barebench run --board {board}")).exits(2);
        assert!(ran.stderr.contains(hint), "{}", ran.stderr);
    }
}

#[test]
#[ignore = "needs Wine, and a QEMU for Windows"]
fn with_qemu_counts_cycles_profiles_leaks_and_hangs_are_as_on_linux() {
    let items = "
        fn sorts(b: &mut Bencher) {
            b.sweep(barebench::seeds(50), u64::to_le_bytes).bench_refs(|it| it.sort_unstable());
        }
        fn divides(b: &mut Bencher) {
            let one = || core::hint::black_box(core::num::NonZeroU32::MIN);
            b.with_secret_bytes(u32::from_le_bytes).bench_values(|secret| secret / one());
        }
        fn hangs(b: &mut Bencher) { b.bench(|| loop { core::hint::black_box(1); }); }";
    let scratch = set_up("sorts, divides, hangs", items);
    let folder = scratch.dir();
    // One console is a UART, and the other semihosting.
    let run = "run sorts divides --board armv7-virt,cortex-m4 --format bencher";
    assert!(both(folder, run, 0).stdout.contains("cycles"));
    let profile = "profile sorts --board cortex-m4 --format json";
    assert!(both(folder, profile, 0).stdout.contains("bare::sorts"));
    let leaks = "leaks --board cortex-m4 --secrets 16";
    assert!(both(folder, leaks, 1).stdout.contains("udiv"));
    // Two vectors, then `nop; nop; wfi`. Only the trace's time limit can notice that sleep.
    let firmware = [0, 0x10, 0, 0x20, 9, 0, 0, 0, 0, 0xbf, 0, 0xbf, 0x30, 0xbf];
    fs::write(folder.join("raw.bin"), firmware).unwrap();
    let measure = "measure raw.bin --board cortex-m3 --from 0x8 --to 0xc --format bencher";
    let measured = both(folder, measure, 0);
    assert!(measured.stdout.contains("instructions") && !measured.stderr.contains("--timeout"));
    let run = |seconds| {
        cargo(
            folder,
            &format!("barebench run hangs --board cortex-m4 --timeout {seconds}"),
        )
    };
    let hung = until_timeout(3, run, |ran| ran.stderr.contains("in bare::hangs")).exits(1);
    assert!(hung.stderr.contains("in bare::hangs"), "{}", hung.stderr);
}
