//! Code whose figures under an emulator are not what they seem.

use super::firmware::{Firmware, row};
use crate::support::{Scratch, benchmarks, run_bench};
use serde_json::Value;

#[track_caller]
fn has(row: &Value, status: &str, words: &str) {
    assert!(
        row["status"] == status && row["reason"].to_string().contains(words),
        "{row}"
    );
}

#[test]
fn the_emulators_clock_is_not_given_as_cycles() {
    let boards = ["armv7-virt", "riscv32-virt"];
    let ran = run_bench("exact", &boards, &["some", "--events=instructions,cycles"]).exits(0);
    for board in boards {
        let row = ran.row(board, "some", "cycles");
        has(&row, "unsupported", "such as cortex-m4");
        assert!(row.get("median").is_none(), "{row}");
    }
}

#[test]
fn a_wait_for_a_timer_is_a_lower_bound_and_a_look_at_it_is_not() {
    let text = "
function main
    push {lr}
    ldr r1, =0xe000e010; ldr r2, =0xffffff; str r2, [r1, #4]; movs r2, #5; str r2, [r1]
    bl look; bl wait
    pop {pc}
    .ltorg
function look
    ldr r0, [r1, #8]; ldr r2, [r1, #8]; bx lr
function wait
    ldr r0, [r1, #8]
1:  ldr r2, [r1, #8]; subs r2, r0, r2; bic r2, r2, #0xff000000; cmp r2, #6400; blo 1b
    bx lr";
    let firmware = Firmware::new("cortex-m4", text);
    let measure = |function| {
        firmware.measure(&format!(
            "firmware.elf --board=cortex-m4 --function={function} --limit=cycles=99999"
        ))
    };
    measure("look").exits(0);
    let ran = measure("wait").exits(1);
    has(
        &row(&ran, "wait", "instructions"),
        "approximate",
        "waits for a clock",
    );
    has(
        &row(&ran, "wait", "cycles"),
        "simulated",
        "waits for a clock",
    );
}

#[test]
fn the_rounds_of_rep_are_told() {
    let items = r#"
    fn clear(b: &mut Bencher) {
        let mut page = [1u8; 4096];
        b.bench(|| unsafe {
            core::arch::asm!("rep stosb", inout("rdi") page.as_mut_ptr() => _, inout("rcx") 4096usize => _, in("eax") 0)
        });
    }
    fn plain(b: &mut Bencher) { b.bench(|| nops!(3)); }"#;
    let scratch = Scratch::with_benchmarks(&benchmarks("clear, plain", items));
    let ran = scratch.run("--board x86_64-pc -e instructions").exits(0);
    has(
        &ran.row("x86_64-pc", "clear", "instructions"),
        "measured",
        "4,096 of a call's",
    );
    assert!(ran.row("x86_64-pc", "plain", "instructions")["reason"].is_null());
}

#[test]
fn a_body_that_sets_the_cycle_counter_back_gets_a_reason() {
    let items = r#"
    fn rewinds(b: &mut Bencher) {
        b.bench(|| unsafe {
            core::arch::asm!("csrr t1, mcycle", ".rept 100", "nop", ".endr", "csrw mcycle, t1", out("t1") _)
        });
    }
    fn reads(b: &mut Bencher) { b.bench(|| unsafe { core::arch::asm!("csrr t1, mcycle", out("t1") _) }); }"#;
    let scratch = Scratch::with_benchmarks(&benchmarks("rewinds, reads", items));
    let ran = scratch.run("--board ibex -e cycles --samples 3");
    has(
        &ran.row("ibex", "rewinds", "cycles"),
        "prohibited",
        "writes to a counter",
    );
    assert_eq!(ran.exact("ibex", "reads", "cycles"), 1);
}
