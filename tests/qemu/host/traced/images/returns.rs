//! Where a call ends, in recursions and in code that calls or returns in unusual ways. Every figure is a count of a
//! listing's lines.

use super::super::firmware::{Firmware, figures};
use super::Kernel;
use crate::support::{Ran, barebench};

#[test]
fn each_call_of_a_deep_recursion_is_measured() {
    let text = "
function main
    push {r4, lr}; mov r4, sp; ldr r0, =0x20300000; mov sp, r0
    ldr r0, =100000; bl descend
    mov sp, r4; pop {r4, pc}
    .ltorg
function descend
    push {lr}; subs r0, #1; beq 1f; bl descend; 1: pop {pc}";
    let ran = Firmware::new("cortex-m4", text)
        .measure("firmware.elf --board=cortex-m4 --function=descend")
        .exits(0);
    assert_eq!(
        figures(&ran, "descend", "instructions"),
        [100_000.0, 4.0, 250_001.5, 499_999.0]
    );
}

#[test]
fn the_first_calls_of_a_recursion_are_the_outermost() {
    let text = "
function main
    movs r0, #20; bl descend; b main
function descend
    push {lr}; subs r0, #1; beq 1f; bl descend
leaving:
1:  pop {pc}";
    let firmware = Firmware::new("cortex-m4", text);
    let measure = |choice: &str| {
        let ran = firmware.measure(&format!(
            "firmware.elf --board=cortex-m4 {choice} --calls=3"
        ));
        ran.exits(0)
    };
    // A call with n levels is 5n - 1 instructions, and a span leaves out the last.
    let calls = measure("--function=descend");
    assert_eq!(
        figures(&calls, "descend", "instructions"),
        [3.0, 89.0, 94.0, 99.0]
    );
    let spans = measure("--from=descend --to=leaving");
    assert_eq!(
        figures(&spans, "descend..leaving", "instructions"),
        [3.0, 88.0, 93.0, 98.0]
    );
    let cases = measure("--function=descend --by=arg0 -e instructions").rows();
    let names: Vec<_> = cases
        .iter()
        .map(|row| row["benchmark"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["descend/18", "descend/19", "descend/20"]);
}

#[test]
fn a_branch_past_a_recursive_call_is_no_return_whatever_the_symbols() {
    let text = |size: &str| {
        format!(
            "
function main
    push {{lr}}; movs r0, #3; bl descend; pop {{pc}}
    .org 0x200
function descend
    push {{lr}}; subs r0, #1; beq leaving; bl descend
leaving:
    pop {{pc}}
    {size}"
        )
    };
    let bare_labels = Firmware::new("cortex-m4", &text(""));
    let sized = Firmware::new("cortex-m4", &text(".size descend, . - descend"));
    let stripped = Firmware::with_c("cortex-m4", &text(""), "", &["-s"]);
    for firmware in [&bare_labels, &sized, &stripped] {
        let ran = firmware
            .measure("firmware.elf --board=cortex-m4 --function=0x200")
            .exits(0);
        assert_eq!(
            figures(&ran, "0x200", "instructions"),
            [3.0, 4.0, 9.0, 14.0]
        );
    }
    // A label inside a function that has a size starts no function, even in the last of its section.
    let mut profile = barebench(sized.0.dir());
    profile.args(
        "profile --elf firmware.elf --board cortex-m4 --function descend --format json".split(' '),
    );
    let rows = Ran::of(&mut profile).exits(0).rows();
    let functions: Vec<_> = rows.iter().map(|row| &row["function"]).collect();
    assert_eq!(functions, ["descend"]);
}

/// The number of calls of a function on a board, and their least, median and greatest count of instructions.
fn counts(firmware: &Firmware, board: &str, function: &str) -> [f64; 4] {
    let ran = firmware.measure(&format!(
        "firmware.elf --board={board} --function={function}"
    ));
    figures(&ran.exits(0), function, "instructions")
}

fn counts_in_kernel(board: &'static str, text: &str, function: &str) -> [f64; 4] {
    let ran = Kernel::new(board, text).measure(&format!("--function {function}"));
    figures(&ran.exits(0), function, "instructions")
}

#[test]
fn a_tail_call_through_a_pointer_is_part_of_a_call_that_has_restored_its_stack() {
    // Clang ends a function in this way if it has an aligned local, or an array of variable length.
    let text = "
function main
    push {lr}; movs r0, #64; bl has_array; pop {pc}
function has_array
    push {r4, lr}; mov r4, sp; sub sp, sp, r0; bl nothing
    mov sp, r4; pop {r4, lr}; ldr r0, =work; bx r0
    .ltorg
function nothing
    bx lr
function work
    .rept 100; nop; .endr; bx lr";
    let firmware = Firmware::new("cortex-m4", text);
    for board in ["cortex-m4", "nrf52840"] {
        assert_eq!(
            counts(&firmware, board, "has_array"),
            [1.0, 110.0, 110.0, 110.0],
            "{board}"
        );
    }

    let text = "
    mov x0, #0x44000000; mov sp, x0; bl has_array; b .
function has_array
    mov x19, sp; mov x20, x30; sub x0, x19, #64; mov sp, x0; bl nothing
    mov sp, x19; mov x30, x20; adr x0, work; br x0
function nothing
    ret
function work
    .rept 100; nop; .endr; ret";
    assert_eq!(
        counts_in_kernel("aarch64-virt", text, "has_array"),
        [1.0, 111.0, 111.0, 111.0]
    );
}

#[test]
fn a_jump_is_a_call_where_the_code_has_set_the_link_register() {
    let rest = "1: nop; nop; nop; b .\nfunction leaf\nnop";
    for (board, call, back) in [
        ("armv7-virt", "adr r3, leaf; mov lr, pc; bx r3", "bx lr"),
        ("armv7-virt", "adr lr, 1f; b leaf", "bx lr"),
        ("aarch64-virt", "adr x30, 1f; b leaf", "ret"),
    ] {
        let text = format!("bl caller; b .\nfunction caller\n{call}\n{rest}; {back}");
        assert_eq!(
            counts_in_kernel(board, &text, "leaf"),
            [1.0, 2.0, 2.0, 2.0],
            "{call}"
        );
    }
    let text = "function main\npush {lr}; adr lr, 1f + 1; b leaf\n1: nop; pop {pc}\nfunction leaf\nnop; bx lr";
    assert_eq!(
        counts(&Firmware::new("cortex-m4", text), "cortex-m4", "leaf"),
        [1.0, 2.0, 2.0, 2.0]
    );
}

#[test]
fn a_helper_for_a_switch_returns_in_an_image_with_no_symbols() {
    // The helper skips its table of one halfword. A hundred calls that seemed open would hide the return of `choose`.
    let text = "
function main
    push {lr}; bl choose; nop; pop {pc}
    .org 0x200
function choose
    push {lr}; movs r0, #100
1:  bl helper; .hword 0
    subs r0, #1; bne 1b; pop {pc}
    .org 0x300
function helper
    movs r1, #2; add lr, r1; bx lr";
    let stripped = Firmware::with_c("cortex-m0", text, "", &["-s"]);
    assert_eq!(
        counts(&stripped, "cortex-m0", "0x300"),
        [100.0, 3.0, 3.0, 3.0]
    );
    assert_eq!(
        counts(&stripped, "cortex-m0", "0x200"),
        [1.0, 603.0, 603.0, 603.0]
    );
}

#[test]
fn a_loop_that_has_a_bare_label_in_it_is_one_call() {
    let text = "
function main
    push {lr}; movs r0, #5; bl count; pop {pc}
function count
    subs r0, #1; beq out
again: nop; b count
out: bx lr";
    let firmware = Firmware::new("cortex-m4", text);
    assert_eq!(
        counts(&firmware, "cortex-m4", "count"),
        [1.0, 19.0, 19.0, 19.0]
    );
}
