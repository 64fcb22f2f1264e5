//! `profile`, from a trace and from samples.

use super::{BOARDS, traced};
use crate::support::{Ran, Scratch, barebench, benchmarks, build_kernel, kernels_dir, qemu, tool};
use barebench_wire::{OPTIONS_SYMBOL, Options};
use object::{Object, ObjectSection, ObjectSymbol};
use serde_json::Value;

fn rows_of(ran: &Ran, board: &str, benchmark: &str) -> Vec<Value> {
    let mut rows = ran.rows();
    rows.retain(|row| row["board"] == board && row["benchmark"] == benchmark);
    assert!(
        !rows.is_empty(),
        "no {benchmark} on {board}: {}",
        ran.stderr
    );
    rows
}

fn sum(rows: &[Value], field: &str) -> u64 {
    rows.iter().map(|row| row[field].as_u64().unwrap()).sum()
}

/// Own and inclusive instructions.
fn cost(rows: &[Value], function: &str) -> (u64, u64) {
    let mut rows = rows.to_vec();
    rows.retain(|row| row["function"] == function);
    (sum(&rows, "instructions"), sum(&rows, "inclusive"))
}

fn adds_up(boards: &[&str], options: &str) {
    let counted = traced(
        boards,
        &format!("run profile_ --events=instructions --samples=3 {options}"),
    )
    .exits(0);
    for view in ["", " --lines --all-frames"] {
        let profiled = traced(boards, &format!("profile profile_ {options}{view}")).exits(0);
        for board in boards {
            for name in ["nested", "recursive", "chacha20", "sort", "console"] {
                let name = format!("profile_{name}");
                let rows = rows_of(&profiled, board, &name);
                let net = sum(&rows, "instructions") - rows[0]["overhead"].as_u64().unwrap();
                assert_eq!(
                    net,
                    counted.exact(board, &name, "instructions"),
                    "{name} on {board}"
                );
            }
        }
    }
}

#[test]
fn a_profile_adds_up_to_the_count() {
    adds_up(&BOARDS, "--format=json");
}

#[test]
fn slow_an_unoptimised_profile_adds_up_to_the_count() {
    // Unoptimised, the crate's SSE2 code stays in, and the soft-float x86 target cannot compile it.
    let portable = r#"--config=build.rustflags=['--cfg=chacha20_backend="soft"']"#;
    adds_up(
        &BOARDS,
        &format!("--format=json --config=profile.bench.opt-level=0 {portable}"),
    );
}

#[test]
fn calls_inlining_and_recursion_are_attributed() {
    let ran = traced(&BOARDS, "profile nested recursive --format=json").exits(0);
    for board in BOARDS {
        // Fibonacci's tree for 15 has 987 leaves.
        for (benchmark, top, calls) in [
            ("profile_nested", "outer", 3),
            ("profile_recursive", "fibonacci", 987),
        ] {
            let rows = rows_of(&ran, board, benchmark);
            let [inlined, inner, top] = ["inlined", "inner", top]
                .map(|name| cost(&rows, &format!("traced::routines::{name}")));
            assert_eq!(inlined, (100 * calls, 100 * calls), "{board}");
            assert!(
                inner.0 >= calls && inner.0 % calls == 0,
                "{board}: {inner:?}"
            );
            assert_eq!(inner.1, inner.0 + inlined.1, "{board}");
            assert_eq!(top.1, top.0 + inner.1, "{board}");
        }
    }
}

#[test]
fn the_table_the_flame_graph_and_the_callgrind_file_agree() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!(
        "profile profile_nested --lines --top=1 --output-dir={}",
        folder.path().display()
    );
    let table = traced(&["aarch64-virt"], &arguments).exits(0).stdout;
    let row = table
        .lines()
        .skip_while(|line| !line.starts_with("own "))
        .nth(1)
        .unwrap()
        .trim_start();
    assert!(
        row.starts_with("300 ") && row.contains("inlined at benches/traced/routines.rs:"),
        "{table}"
    );

    let folder = folder.path().join("aarch64-virt/traced");
    let svg = std::fs::read_to_string(folder.join("profile_nested.svg")).unwrap();
    assert!(svg.contains("traced::routines::inlined (300 instructions"));
    let annotated = Ran::of(
        tool("callgrind_annotate", &folder)
            .args(["--tree=calling", "callgrind.out.profile_nested"]),
    )
    .exits(0);
    assert_eq!(annotated.stderr, "");
    let has = |start, end| {
        annotated
            .stdout
            .lines()
            .any(|line| line.trim_start().starts_with(start) && line.contains(end))
    };
    assert!(
        has("300 ", "routines::inlined") && has("303 ", "routines::inner (3x)"),
        "{}",
        annotated.stdout
    );
}

#[test]
fn a_failed_benchmark_leaves_the_others_their_own_profiles() {
    let ran = traced(&["armv7-virt"], "profile broken --format=json").exits(1);
    let rows = |name| rows_of(&ran, "armv7-virt", name);
    for name in ["broken_twice", "broken_panics"] {
        assert_eq!(rows(name)[0]["status"], "failed");
    }
    for (name, count) in [("broken_not_1", 11), ("broken_not_2", 22)] {
        assert_eq!(cost(&rows(name), "traced::routines::inlined").0, count);
    }
}

/// `inlined` has about three quarters of the instructions of `profile_recursive`.
fn check_samples(ran: &Ran, board: &str) {
    let rows = rows_of(ran, board, "profile_recursive");
    assert_eq!(rows[0]["function"], "traced::routines::inlined");
    let (top, all) = (sum(&rows[..1], "samples"), sum(&rows, "samples"));
    assert!(
        (100..170).contains(&all) && (all * 6 / 10..all * 9 / 10).contains(&top),
        "{top} of {all}"
    );
}

#[test]
fn slow_the_arm_sampler_makes_a_profile() {
    let boards = ["armv7-virt", "aarch64-virt"];
    let ran = traced(
        &boards,
        "profile profile_recursive --sample=1000 --format=json",
    )
    .exits(0);
    for board in boards {
        check_samples(&ran, board);
    }
    // Under KVM the interrupt controller has the host's version.
    let arguments = "profile profile_recursive --sample=1000 --format=json --qemu-args=-M --qemu-args=gic-version=3";
    check_samples(
        &traced(&["aarch64-virt"], arguments).exits(0),
        "aarch64-virt",
    );
    let refused = traced(&["x86_64-pc"], "profile profile_recursive --sample=1000").exits(2);
    assert!(
        refused.stderr.contains("x86_64-pc did not sample"),
        "{}",
        refused.stderr
    );
}

#[test]
fn a_capture_of_the_arm_sampler_makes_a_profile() {
    let board = "aarch64-virt";
    let features = "--features=traced,barebench-boards/sampling";
    let image = build_kernel(board, &["--bench=traced", features]);
    let mut bytes = std::fs::read(&image).unwrap();
    let elf = object::File::parse(&*bytes).unwrap();
    let symbol = elf.symbol_by_name(OPTIONS_SYMBOL).unwrap();
    let section = elf
        .section_by_index(symbol.section_index().unwrap())
        .unwrap();
    let offset = section.file_range().unwrap().0 + symbol.address() - section.address();
    let options = Options {
        filters: ["profile_recursive"].into(),
        sampling_period: Some(1000),
        samples: Some(1),
        ..Options::default()
    };
    options
        .write(bytes[offset as usize..].first_chunk_mut().unwrap())
        .unwrap();
    std::fs::write(&image, bytes).unwrap();

    let capture = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&capture, qemu(board, None, &image).output().unwrap().stdout).unwrap();
    let mut command = barebench(&kernels_dir());
    command.args(["profile", "--format=json", "--board", board]);
    command
        .arg("--capture")
        .arg(capture.path())
        .arg("--elf")
        .arg(&image);
    check_samples(&Ran::of(&mut command).exits(0), board);
}

#[test]
fn a_listing_shows_the_condition_of_an_instruction_in_an_it_block() {
    let items = r#"fn chooses(b: &mut Bencher) {
        b.bench(|| unsafe { core::arch::asm!("cmp r0, r0", "ite pl", "movpl r1, #77", "movmi r1, #78", out("r1") _) });
    }"#;
    let scratch = Scratch::with_benchmarks(&benchmarks("chooses", items));
    let mut command = barebench(scratch.dir());
    let arguments = ["profile", "-q", "--asm", "--board=cortex-m4"];
    let listing = Ran::of(command.args(arguments)).exits(0).stdout;
    assert!(
        listing.contains("movpl") && listing.contains("movmi") && !listing.contains("movs"),
        "{listing}"
    );
}
