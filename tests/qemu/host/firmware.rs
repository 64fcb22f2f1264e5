//! barebench in firmware that is not its own, and what it adds to the flash.

use crate::arm::Console;
use crate::support::{Ran, barebench, build_with, qemu, root};
use object::{Object, ObjectSymbol};
use std::fs;

const TARGET: &str = "armv7a-none-eabi";

#[test]
fn slow_the_example_counts_with_its_own_runtime_logger_and_timer() {
    let firmware = build_with(
        "build",
        TARGET,
        &[
            "-p",
            "barebench-firmware-example",
            "--bin",
            "firmware",
            "-F",
            "armv7",
        ],
    );
    let elf = fs::read(&firmware).unwrap();
    let names: Vec<_> = object::File::parse(&*elf)
        .unwrap()
        .symbols()
        .filter_map(|symbol| symbol.name().ok().map(str::to_owned))
        .collect();
    let links = |part| names.iter().any(|name| name.contains(part));
    assert!(
        links("barebench") && !links("barebench_boards"),
        "{names:?}"
    );
    let output = qemu("armv7-virt", None, &firmware).output().unwrap().stdout;
    let console = Console(String::from_utf8_lossy(&output).into_owned());

    let once = console.number("instructions");
    assert!((256..256 * 10).contains(&once), "{}", console.0);
    console.says("cycles", &format!("{once} (simulated"));
    assert_eq!(
        console.text("packet"),
        format!("5 calls, instructions {} ({once} a call)", 5 * once)
    );
    console.says("tick", "5 calls, ");

    let capture = tempfile::NamedTempFile::new().unwrap();
    fs::write(&capture, &output).unwrap();
    let mut command = barebench(&root().join("examples/firmware"));
    command
        .args(["capture", "--format", "json", "--board", "mine", "--elf"])
        .args([&*firmware, capture.path()]);
    let benchmarked = Ran::of(&mut command)
        .exits(0)
        .exact("mine", "checksum", "instructions");
    assert!(
        benchmarked.abs_diff(once) < 8,
        "{benchmarked} against {once}"
    );

    // The firmware's timer ticks once in 16 instructions.
    let row = console
        .0
        .lines()
        .find(|line| line.starts_with("checksum") && line.contains("ticks"));
    let ticks: u64 = row
        .and_then(|row| row.split_whitespace().nth(2)?.parse().ok())
        .expect(&console.0);
    assert!(ticks.abs_diff(once / 16) <= 1, "{}", console.0);
}

#[test]
fn the_counter_layer_is_small_and_links_no_table_or_formatting() {
    let (bytes, names) = crate::flash::counter_layer();
    assert!(!names.is_empty(), "the firmware has no symbols");
    for unwanted in ["fmt", "REASONS", "catalog", "panicking", "memcpy"] {
        assert!(
            !names.iter().any(|name| name.contains(unwanted)),
            "{unwanted} in {names:?}"
        );
    }
    assert!(bytes <= 3 << 10, "{bytes}");
}
