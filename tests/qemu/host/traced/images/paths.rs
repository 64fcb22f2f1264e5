//! Calls and spans that control leaves or enters in an unusual way.

use super::super::firmware::{Firmware, figures, row};
use super::{Kernel, run};

const BOARDS: [&str; 2] = ["cortex-m3", "nrf52840"];

#[test]
fn a_call_that_catches_a_longjmp_is_measured_whole() {
    let text = "
function main
    push {lr}; movs r0, #0; bl catcher; movs r0, #1; bl catcher; movs r0, #0; bl catcher; pop {pc}
function catcher
    push {r4, lr}; mov r4, r0; bl setjmp; cbnz r0, 1f; cbz r4, 1f; bl thrower; nop; 1: pop {r4, pc}
function setjmp
    mov r2, sp; mov r3, lr; movs r0, #0; bx lr
function thrower
    push {lr}; sub sp, #400; bl longjmp; nop
function longjmp
    mov sp, r2; mov lr, r3; movs r0, #1; bx lr";
    let firmware = Firmware::new("cortex-m3", text);
    for board in BOARDS {
        let ran = firmware
            .measure(&format!(
                "firmware.elf --board={board} --function=catcher,main -e instructions,stack-depth"
            ))
            .exits(0);
        assert_eq!(
            figures(&ran, "catcher", "instructions"),
            [3.0, 10.0, 10.0, 19.0]
        );
        assert_eq!(figures(&ran, "catcher", "stack-depth")[3], 412.0);
        assert_eq!(
            figures(&ran, "main", "instructions")[3],
            8.0 + 10.0 + 19.0 + 10.0
        );
    }
}

#[test]
fn each_turn_of_a_recursion_by_tail_calls_is_a_call() {
    let text = "function main\nmovs r0, #3; b ping\nfunction ping\ncbz r0, 1f; b pong; 1: bx lr\nfunction pong\nsubs r0, #1; b ping";
    let ran = Firmware::new("cortex-m3", text)
        .measure("firmware.elf --board=nrf52840 --function=ping")
        .exits(0);
    assert_eq!(figures(&ran, "ping", "instructions"), [4.0, 2.0, 8.0, 14.0]);
}

#[test]
fn each_level_of_a_recursion_has_its_own_pass() {
    let text = "
function main
    movs r0, #2; b down
function down
    push {lr}
first: cbz r0, last; subs r0, #1; bl down; nop
last: pop {pc}";
    let ran = Firmware::new("cortex-m3", text)
        .measure("firmware.elf --board=nrf52840 --from=first --to=last")
        .exits(0);
    assert_eq!(
        figures(&ran, "first..last", "instructions"),
        [3.0, 1.0, 7.0, 13.0]
    );
}

#[test]
fn a_pass_that_returns_early_is_not_joined_to_the_next() {
    let text = "
function main
    push {lr}; movs r0, #0; bl work; movs r0, #1; bl work; movs r0, #0; bl work; pop {pc}
function work
    nop
first: cbnz r0, 1f; nop; nop
last: nop; 1: bx lr";
    let firmware = Firmware::new("cortex-m3", text);
    let span = "--board=nrf52840 --from=first --to=last";
    let ran = firmware.measure(&format!("firmware.elf {span}")).exits(0);
    assert_eq!(
        figures(&ran, "first..last", "instructions"),
        [2.0, 3.0, 3.0, 3.0]
    );
    let reason = row(&ran, "first..last", "instructions")["reason"].to_string();
    assert!(reason.contains("without coming to its end: 1"), "{reason}");
    let profile = run(&firmware.0, &format!("profile --elf firmware.elf {span}")).exits(0);
    assert!(
        profile.stdout.contains(": 6 instructions in 2 "),
        "{}",
        profile.stdout
    );
}

#[test]
fn an_end_that_a_pass_only_went_past_passes_no_limit() {
    const BEGIN: &str = "mov x0, #0\nBAREBENCH_BEGIN(\"s\")\n";
    const END: &str = "\nBAREBENCH_END(\"s\")\n";
    let measure =
        |text: String| Kernel::new("aarch64-virt", &text).measure("--limit instructions=5");
    measure(format!(
        "{BEGIN}cbz x0, 1f; nop{END}1: cbnz x0, 2f; .rept 50; nop; .endr{END}2: b ."
    ))
    .exits(1)
    .says("two of its ends");
    // Here the first end is real, and only the jump over the other branch follows it.
    measure(format!(
        "{BEGIN}cbnz x0, 2f; cbz x0, 1f; nop; 1:{END}b 3f; 2: nop{END}3: b ."
    ))
    .exits(0);
}

#[test]
fn the_loop_that_ends_a_program_does_not_drown_its_profile() {
    let firmware = Firmware::new("cortex-m3", "function main\nnop; nop; nop; b 1f; 1: b .");
    for board in BOARDS {
        let ran = run(
            &firmware.0,
            &format!("profile --elf firmware.elf --board {board} --format json"),
        )
        .exits(0);
        let total: u64 = ran
            .rows()
            .iter()
            .filter_map(|row| row["instructions"].as_u64())
            .sum();
        assert!((5..=6).contains(&total), "{}", ran.stdout);
    }
}
