//! The events of an image beside instructions and cycles.

use super::super::firmware::{Firmware, figures, row};
use std::sync::LazyLock;

static PROGRAM: LazyLock<Firmware> = LazyLock::new(|| {
    let text = r#"
    .macro end name; .size \name, . - \name; .endm
function main
    push {lr}; movs r0, #0; bl outer; movs r0, #1; bl outer; bl walk; bl walk; pop {pc}
function outer
    push {r4, lr}; cbz r0, 1f; bl deep; 1: cmp r0, #9; bne 2f; bl unused; 2: pop {r4, pc}
    end outer
function deep
    sub sp, #200; ldr r1, =table; ldr r2, [r1, #8]; ldr r1, =counter; str r2, [r1]; str r2, [sp]; add sp, #200; bx lr
    .ltorg
    end deep
function unused
    nop; bx lr
    end unused
function walk
    ldr r1, =0x20001000; movs r2, #8; 1: ldr r3, [r1], #32; subs r2, #1; bne 1b; bx lr
    .ltorg
    .section .rodata
    .balign 64
table: .space 100
    end table
spare: .space 1000
    end spare
    .bss
counter: .space 12
    end counter"#;
    Firmware::new("cortex-m3", text)
});

#[test]
fn a_function_has_its_stack_its_code_and_its_data() {
    for board in ["cortex-m3", "nrf52840"] {
        let arguments = format!(
            "firmware.elf --board={board} --function=outer -e stack-depth,code-bytes,rodata-bytes,static-bytes"
        );
        let ran = PROGRAM.measure(&arguments).exits(0);
        let greatest = |event| figures(&ran, "outer", event)[3];
        // The three functions have 18, 24 and 4 bytes, and one of them never runs.
        assert_eq!(
            ["stack-depth", "code-bytes", "rodata-bytes", "static-bytes"].map(greatest),
            [208.0, 46.0, 100.0, 12.0]
        );
        assert_eq!(row(&ran, "outer", "stack-depth")["status"], "measured");
    }
    let limited = |bytes| {
        PROGRAM.measure(&format!(
            "firmware.elf --board=cortex-m3 --function=outer --limit=stack-depth={bytes}"
        ))
    };
    limited(208).exits(0);
    limited(207).exits(1).says("stack-depth reaches 208");
}

#[test]
fn caches_are_as_the_firmware_left_them_or_cold() {
    const WALK: &str = "firmware.elf --board=cortex-m3 --function=walk,main";
    // Eight lines, and the one that holds the address of the first.
    let warm = PROGRAM.measure(&format!("{WALK} --simulate")).exits(0);
    assert_eq!(
        figures(&warm, "walk", "L1-dcache-loads"),
        [2.0, 9.0, 9.0, 9.0]
    );
    assert_eq!(
        figures(&warm, "walk", "L1-dcache-load-misses"),
        [2.0, 0.0, 4.5, 9.0]
    );
    let cold = PROGRAM
        .measure(&format!("{WALK} --simulate --cold"))
        .exits(0);
    assert_eq!(
        figures(&cold, "walk", "L1-dcache-load-misses"),
        [2.0, 9.0, 9.0, 9.0]
    );
    assert_eq!(
        figures(&cold, "main", "L1-dcache-load-misses"),
        figures(&warm, "main", "L1-dcache-load-misses")
    );
    PROGRAM
        .measure(&format!("{WALK} -e L1-dcache-loads"))
        .exits(2)
        .says("without --simulate");
    PROGRAM
        .measure(&format!("{WALK} -e stack-bytes"))
        .exits(2)
        .says("stack-depth");

    let on_a_chip = |more| {
        figures(
            &PROGRAM
                .measure(&format!(
                    "firmware.elf --board=cc2652 --function=walk{more}"
                ))
                .exits(0),
            "walk",
            "cycles",
        )
    };
    let ([_, warm, _, _], [_, cold, _, _]) = (on_a_chip(""), on_a_chip(" --cold"));
    assert!(warm < cold, "{warm} {cold}");
}

#[test]
fn a_limit_is_written_with_its_digits_and_its_unit() {
    let limited = |limit| {
        PROGRAM
            .measure(&format!(
                "firmware.elf --board=cortex-m3 --clock=1MHz --function=walk --limit={limit}"
            ))
            .exits(1)
    };
    limited("instructions=26.9").says("reaches 27, over its limit of 26.9");
    limited("time=20.5us").says(" µs, over its limit of 20.5 µs");
}

#[test]
fn the_help_of_measure_names_only_events_that_it_takes() {
    let help = super::run(&PROGRAM.0, "measure --help").exits(0).stdout;
    assert!(
        help.contains("stack-depth") && !help.contains("stack-bytes") && !help.contains("--list"),
        "{help}"
    );
}

#[test]
fn a_span_has_the_stack_that_it_takes_from_its_first_instruction_to_its_last() {
    let text = "function main\npush {lr}; sub sp, #64\nfirst: nop\nsecond: sub sp, #16; sub sp, #8\nthird: sub sp, #100; add sp, #188; pop {pc}";
    let firmware = Firmware::new("cortex-m3", text);
    for board in ["cortex-m3", "nrf52840"] {
        let ran = firmware
            .measure(&format!("firmware.elf --board={board} --from=first --to=second --from=second --to=third -e stack-depth"))
            .exits(0);
        let depths: Vec<_> = ran.rows().iter().map(|row| row["max"].as_f64()).collect();
        assert_eq!(depths, [Some(0.0), Some(24.0)]);
    }
}

#[test]
fn a_string_counts_whole_and_a_tail_call_through_a_pointer_is_seen() {
    let c = "__attribute__((noipa)) int pick(int i) { return \"fifteen letters\"[i]; }
void (*volatile hook)(void);
__attribute__((noipa)) void maybe(int i) { if (i) hook(); }
void main(void) { pick(3); maybe(0); }";
    let firmware = Firmware::with_c("cortex-m3", "", c, &["-O2"]);
    let ran = firmware
        .measure("firmware.elf --board=nrf52840 --function=pick,maybe -e rodata-bytes,code-bytes")
        .exits(0);
    assert_eq!(figures(&ran, "pick", "rodata-bytes")[3], 16.0);
    assert_eq!(row(&ran, "maybe", "code-bytes")["lower_bound"], true);

    // In the second body, code follows that only a table can lead to.
    for (body, status) in [("br x1; 1: ret", 1), ("br x1; nop; mov x0, #1; 1: ret", 0)] {
        let text = format!("mov x0, #0; bl f; b .\nfunction f\ncbz x0, 1f; {body}; .size f, . - f");
        super::Kernel::new("aarch64-virt", &text)
            .measure("--function f --limit code-bytes=100")
            .exits(status);
    }
}
