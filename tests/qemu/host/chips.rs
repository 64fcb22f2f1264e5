//! `--chip`, in two halves: the image under QEMU, read as a probe reads it, and the real probe-rs
//! with no probe.

use crate::support::{Ran, Scratch, barebench, benchmarks, root, target_dir, tool};
use std::path::Path;
use std::process::Command;

const BODIES: &str = r#"
    fn few(b: &mut Bencher) { b.bench(|| nops!(7)); }
    fn talks(b: &mut Bencher) { defmt::println!("said {}", 6 * 7); b.bench(|| nops!(1)); }
    fn panics(b: &mut Bencher) { b.bench(|| assert!(core::hint::black_box(false), "no")); }
    fn faults(b: &mut Bencher) { b.bench(|| unsafe { core::arch::asm!("udf #0") }); }
    fn quick(b: &mut Bencher, _: u8) { b.bench(|| nops!(3)); }
"#;

pub(crate) fn scratch(list: &str) -> Scratch {
    let scratch = Scratch::with_benchmarks(&benchmarks(list, BODIES));
    let manifest = scratch.read("Cargo.toml") + "\n[dependencies.defmt]\nversion = \"1\"\n";
    scratch.write("Cargo.toml", &manifest);
    scratch
}

/// The command, with the programs in `bin` first on its path.
pub(crate) fn with_programs(scratch: &Scratch, bin: &Path, arguments: &str) -> Command {
    let mut command = barebench(scratch.dir());
    let path = std::env::var("PATH").unwrap();
    command.env("PATH", format!("{}:{path}", bin.display()));
    command.args(arguments.split(' '));
    command
}

/// The command, with QEMU behind `probe-rs`.
pub(crate) fn probed(scratch: &Scratch, arguments: &str) -> Ran {
    let program = env!("CARGO_BIN_EXE_probe-rs-on-qemu");
    scratch.write_script(
        "bin/probe-rs",
        &format!("#!/bin/sh\nexec '{program}' \"$@\"\n"),
    );
    Ran::of(&mut with_programs(
        scratch,
        &scratch.dir().join("bin"),
        arguments,
    ))
}

#[test]
fn a_run_loses_no_record_goes_on_after_failures_and_ends() {
    let scratch = scratch("few, talks, panics, faults, quick: 0..12");
    // From flash with 8 KiB of RAM, and from RAM.
    for chip in ["STM32F100RB", "rp2040"] {
        let ran = probed(
            &scratch,
            &format!("run -q --format json -e instructions --chip {chip}"),
        )
        .exits(1);
        let board = &chip.to_lowercase();
        assert_eq!(ran.exact(board, "few", "instructions"), 7);
        for case in 0..12 {
            assert_eq!(
                ran.exact(board, &format!("quick/{case}"), "instructions"),
                3
            );
        }
        for (name, place) in [("panics", "panicked at"), ("faults", "CPU fault at")] {
            let reason = ran.row(board, name, "")["reason"].to_string();
            assert!(
                reason.contains(place) && reason.contains("benches/bare.rs:"),
                "{reason}"
            );
        }
        assert!(ran.stderr.contains("talks] said 42"), "{}", ran.stderr);
    }
}

#[test]
fn filters_budgets_and_baselines_work() {
    let scratch = scratch("few, panics");
    let run = |more: &str| {
        probed(
            &scratch,
            &format!("run -q --format json --chip STM32F100RB few {more}"),
        )
    };
    let ran = run("-e instructions,stack-bytes --save-baseline main").exits(0);
    assert_eq!(ran.rows().len(), 2);
    run("-e instructions --limit instructions=6").exits(1);
    scratch.write(
        "benches/bare.rs",
        &scratch
            .read("benches/bare.rs")
            .replace("nops!(7)", "nops!(8)"),
    );
    run("-e instructions,stack-bytes --baseline main --fail-above 0").exits(1);
}

#[test]
fn the_memory_is_that_of_a_board_file_then_of_memory_x_then_of_probe_rs() {
    let scratch = scratch("few");
    let file = "#![no_std]\n#![no_main]\nbarebench_boards::main!(ram: [barebench_boards::RAM_BYTES]);\n\
                fn ram(b: &mut barebench::Bencher, _: usize) { b.bench(|| ()); }";
    scratch.write("benches/bare.rs", file);
    let list = || probed(&scratch, "run -q --list --chip nrf51822_xxaa");
    assert_eq!(list().exits(0).stdout, "ram/16384\n");
    scratch.write(
        "memory.x",
        "MEMORY {\nFLASH : ORIGIN = 0, LENGTH = 128K\nRAM : ORIGIN = 0x20000000, LENGTH = 12K\n}",
    );
    assert_eq!(list().exits(0).stdout, "ram/12288\n");
    let keys =
        "probe.chip = 'nRF51822_xxAA'\nmemory.ram = { start = 0x2000_0000, size = '10KiB' }\n";
    scratch.write("benches/boards/mine.toml", keys);
    assert_eq!(list().exits(0).stdout, "ram/10240\n");

    scratch.write(
        "benches/boards/mine.toml",
        &format!("{keys}probe.args = '--probe=absent'"),
    );
    let said = list().exits(2).stderr;
    assert!(
        said.contains("mine did not start") && said.contains("Error: cannot do"),
        "{said}"
    );
}

#[test]
fn a_board_file_that_could_lock_a_kinetis_is_refused() {
    let scratch = scratch("few");
    let keys = "probe.chip = 'MK64FN1M0VLL12'\nmemory.flash = { start = 0, size = '1MiB' }\n";
    scratch.write("benches/boards/mine.toml", keys);
    let said = probed(&scratch, "run -q --board mine").exits(2).stderr;
    assert!(said.contains("for good"), "{said}");
}

#[test]
fn the_heading_says_what_makes_a_chip_slow() {
    let scratch = scratch("few");
    for (chip, words) in [
        ("nRF52840_xxAA", "as on the board nrf52840"),
        ("rp2040", "the code in RAM"),
    ] {
        let table = probed(&scratch, &format!("run -q -e instructions --chip {chip}"))
            .exits(0)
            .stdout;
        let table = table.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            table.contains("out of reset") && table.contains(words),
            "{table}"
        );
    }
}

#[test]
fn a_real_chip_has_its_flash_set_up_as_its_board_has() {
    let scratch = scratch("few");
    let info = "X\nCores (1):\n    - main (Armv7em)\nNVM: 0x8000000..0x8080000 (512 KiB)\nRAM: 0x20000000..0x20020000 (128 KiB)";
    let keeps_the_image = format!(
        "#!/bin/sh\ncase $1 in\n--version) echo probe-rs 0.30.0;;\nchip) echo '{info}';;\n\
         *) for image; do :; done; cp \"$image\" '{}/flashed.elf'; exit 1;;\nesac\n",
        scratch.dir().display()
    );
    scratch.write_script("bin/probe-rs", &keeps_the_image);
    // RM0383 gives three wait states above 90 MHz, and one up to 64 MHz.
    for (clock, waits) in [("", "3 wait states"), (" --clock 48MHz", "1 wait state")] {
        let arguments = format!("run -q --chip STM32F411CEUx{clock}");
        Ran::of(&mut with_programs(
            &scratch,
            &scratch.dir().join("bin"),
            &arguments,
        ))
        .exits(2);
        let arguments = "measure flashed.elf --board stm32f411 --function few --calls 1 -e cycles --format json --skip UpChannel::write";
        let ran = Ran::of(barebench(scratch.dir()).args(arguments.split(' '))).exits(0);
        let model = ran.rows()[0]["model"].to_string();
        assert!(
            [waits, "prefetcher", "for code", "for constants"]
                .iter()
                .all(|words| model.contains(words)),
            "{model}"
        );
    }
}

#[test]
fn what_keeps_probe_rs_from_a_chip_is_named_with_its_remedy() {
    let scratch = scratch("few");
    let chip = |ram_end: u32| {
        format!("X\nCores (1):\n    - main (Armv7em)\nRAM: 0x20000000..{ram_end:#x} (1 KiB)")
    };
    let locked = "Error: An operation could not be performed because it lacked the permission to do so: erase_all";
    for (version, info, words) in [
        ("0.29.1", chip(0x2004_0000), "0.30 or later"),
        ("0.30.0", chip(0x2000_4000), "KiB for code"),
        ("0.30.0", chip(0x2004_0000), "PROBE_RS_ALLOW_ERASE_ALL"),
    ] {
        let script = format!(
            "#!/bin/sh\ncase $1 in\n--version) echo probe-rs {version};;\nchip) echo '{info}';;\n\
             *) echo '{locked}' >&2; exit 1;;\nesac\n"
        );
        scratch.write_script("bin/probe-rs", &script);
        let mut run = with_programs(
            &scratch,
            &scratch.dir().join("bin"),
            "run -q --chip R7FA4M1AB",
        );
        let said = Ran::of(&mut run).exits(2).stderr;
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn the_reserved_words_of_the_vector_table_are_zero() {
    use object::{Object, ObjectSection};
    let image = std::fs::read(crate::support::build_kernel(
        "cortex-m4",
        &["--bench=exact"],
    ))
    .unwrap();
    let file = object::File::parse(&*image).unwrap();
    let vectors = file.section_by_name(".text").unwrap().data().unwrap();
    let is_zero = |offset: &usize| vectors[*offset..][..4] == [0; 4];
    let zeros: Vec<_> = (0..0x40).step_by(4).filter(is_zero).collect();
    assert_eq!(zeros, [0x20, 0x24, 0x28, 0x34]);
}

#[test]
fn slow_the_real_probe_rs_takes_the_arguments_and_has_the_chips_of_the_stand_in() {
    let folder = target_dir().join("probe-rs");
    let mut install = tool("cargo", root());
    install.args("install --locked --debug probe-rs-tools@0.32.0 --bin probe-rs --root".split(' '));
    Ran::of(install.arg(&folder)).exits(0);
    for info in include_str!("../probe-rs-chips.txt").split("\n\n") {
        let mut ask = Command::new(folder.join("bin/probe-rs"));
        let real = Ran::of(ask.args(["chip", "info", info.lines().next().unwrap()]));
        assert_eq!(real.stdout.trim(), info.trim());
    }

    let scratch = scratch("few");
    // No probe has this number, so the test cannot flash a chip that happens to be attached.
    let keys = "probe = { chip = 'nRF52840_xxAA', args = '--speed 4000 --probe 0000:0000' }";
    scratch.write("benches/boards/dk.toml", keys);
    for (chip, words) in [
        ("nrf52840_xxaa", "No connected probes were found"),
        ("nrf99", "was not found in the list of known targets"),
        ("esp32c3", "only a Cortex-M"),
    ] {
        let mut run = with_programs(
            &scratch,
            &folder.join("bin"),
            &format!("run -q --chip {chip}"),
        );
        let said = Ran::of(&mut run).exits(2).stderr;
        assert!(said.contains(words), "{said}");
    }
}
