//! Boards that users describe, in a crate outside the checkout.

use crate::support::{Scratch, benchmarks};
use std::fs;

const STELLARIS: &str = r#"target = "thumbv7m-none-eabi"
qemu.machine = "lm3s6965evb"
[memory]
flash = { start = 0, size = "256KiB" }
ram = { start = 0x2000_0000, size = "64KiB" }
"#;

const SCRIPTED: &str =
    "extends = 'stellaris'\ncommand = ['./run it.sh']\nemulated = true\ncode = 'Stellaris'\n";
const SCRIPT: &str = r#"#!/bin/sh
echo "flashing $1"
exec timeout 300 qemu-system-arm -M lm3s6965evb -icount shift=8,sleep=off -nic none -display none \
    -monitor none -serial file:/dev/stdout -pidfile qemu.pid -kernel "$1" 2>/dev/null
"#;

const BODIES: &str = r#"
fn some(b: &mut Bencher) { b.bench(|| nops!(137)) }
fn panics(b: &mut Bencher) { b.bench(|| -> u8 { panic!("on purpose") }) }
fn after(b: &mut Bencher) { b.bench(|| nops!(5)) }
"#;

/// The Rust code in the manual's page.
fn worked_example() -> &'static str {
    let page = include_str!("../../../docs/how-to/adding-a-board.md");
    page.split("```rust\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
}

#[test]
fn a_file_makes_a_board_under_qemu_or_behind_a_script() {
    let file = |some: &str| {
        benchmarks(
            "some, panics, after",
            &(BODIES.replace("137", some) + worked_example()),
        )
    };
    let scratch = Scratch::with_benchmarks(&file("137"));
    assert_eq!(STELLARIS.lines().count(), 5);
    assert!(include_str!("../../../docs/how-to/adding-a-board.md").contains(STELLARIS));
    scratch.write("benches/boards/stellaris.toml", STELLARIS);
    scratch.write("benches/boards/scripted.toml", SCRIPTED);
    scratch.write_script("benches/boards/run it.sh", SCRIPT);

    let both = "--board stellaris --board benches/boards/scripted.toml";
    let ran = scratch
        .run(&format!(
            "{both} --events instructions,stack-bytes --save-baseline main"
        ))
        .exits(1);
    for board in ["stellaris", "scripted"] {
        assert_eq!(ran.exact(board, "some", "instructions"), 137);
        assert!(
            ran.row(board, "panics", "")["reason"]
                .as_str()
                .unwrap()
                .contains("on purpose")
        );
        assert_eq!(ran.exact(board, "after", "instructions"), 5);
        assert_eq!(ran.exact(board, "after", "stack-bytes"), 0);
    }
    // `timeout` leaves the command's process group. QEMU removes this file as it ends.
    assert!(!fs::exists(scratch.dir().join("benches/boards/qemu.pid")).unwrap());
    scratch.write("benches/bare.rs", &file("138"));
    let ran = scratch
        .run(&format!(
            "{both} some --baseline main --fail-above 0 --format table"
        ))
        .exits(1);
    assert!(
        !ran.stdout.contains("after") && ran.stdout.contains("138"),
        "{}",
        ran.stdout
    );
    for board in ["stellaris", "scripted"] {
        assert!(
            ran.stderr.contains(&format!(
                "some on {board}: instructions rose from 137 to 138"
            )),
            "{ran:?}"
        );
    }

    scratch.write(
        "benches/boards/stellaris.toml",
        &STELLARIS.replace("machine", "machin"),
    );
    let said = scratch.run("--board scripted").exits(2).stderr;
    assert!(
        said.contains("stellaris.toml: `qemu.machin`") && said.contains("Did you mean `machine`"),
        "{said}"
    );
}

#[test]
fn slow_an_instruction_that_the_cpu_lacks_is_named_and_one_that_it_has_runs() {
    let vector = r#"fn vector(b: &mut Bencher) {
        b.bench(|| unsafe { core::arch::asm!(".option push", ".option arch, +v", "vsetivli zero, 4, e32, m1, ta, ma", ".option pop") })
    }"#;
    let scratch = Scratch::with_benchmarks(&benchmarks("vector", vector));
    let ran = scratch
        .run("--board riscv64-virt --cpu rv64,v=true,vext_spec=v1.0")
        .exits(0);
    assert_eq!(ran.exact("riscv64-virt", "vector", "instructions"), 1);
    let said = scratch.run("--board riscv64-virt").exits(1).stderr;
    assert!(
        said.contains("illegal instruction `.byte 0x57, 0x70, 0x02, 0xcd`"),
        "{said}"
    );
}

#[test]
fn slow_an_instruction_of_the_harness_that_the_cpu_lacks_is_named() {
    let scratch = Scratch::with_benchmarks(&benchmarks("some", BODIES));
    let run = |feature, cpu| {
        scratch.run(&format!("--board riscv64-virt --cpu {cpu} --config build.rustflags=['-Ctarget-feature={feature}']"))
    };
    let ran = run("+v", "rv64,v=true,vext_spec=v1.0").exits(0);
    assert_eq!(ran.exact("riscv64-virt", "some", "instructions"), 137);
    let ran = run("+zbkb", "rv64,zbb=false");
    assert!(
        ran.status != Some(0) && ran.stderr.contains("instruction `"),
        "{ran:?}"
    );
}

#[test]
fn a_benchmark_fails_during_which_the_board_lowered_its_clock() {
    let is_hot = "impl barebench_boards::Board for Stellaris {\n\
                  fn was_throttled() -> bool { HOT.swap(false, core::sync::atomic::Ordering::Relaxed) }";
    let items = r#"
    static HOT: core::sync::atomic::AtomicBool = core::sync::atomic::AtomicBool::new(false);
    fn heats(b: &mut Bencher) { b.bench(|| HOT.store(true, core::sync::atomic::Ordering::Relaxed)) }
    fn after(b: &mut Bencher) { b.bench(|| nops!(5)) }"#;
    let board = worked_example().replace("impl barebench_boards::Board for Stellaris {", is_hot);
    let scratch = Scratch::with_benchmarks(&benchmarks("heats, after", &(board + items)));
    scratch.write(
        "benches/boards/hot.toml",
        &format!("code = 'Stellaris'\n{STELLARIS}"),
    );
    let ran = scratch.run("--board hot").exits(1);
    assert!(
        ran.row("hot", "heats", "")["reason"]
            .to_string()
            .contains("lowered its clock")
    );
    assert_eq!(ran.exact("hot", "after", "instructions"), 5);
}
