//! Spans, marks and cases.

use super::super::firmware::{Firmware, figures, row};
use super::{Kernel, include_marks, run};
use crate::support::{Ran, Scratch, root, tool};

const M3: &str = "firmware.elf --board=cortex-m3";

#[test]
fn places_are_symbols_offsets_and_lines() {
    let c = "void spin(int);\nvoid main(void) {\n  for (int i = 0; i < 3; i++) {\n    spin(10);\n    spin(100);\n\n    spin(1000);\n  }\n}\n";
    let spin = ".global spin\nfunction spin\nnop\nturn: subs r0, #1; bne turn\ndone: bx lr\n.size spin, . - spin";
    let firmware = Firmware::with_c("cortex-m3", spin, c, &["-O1", "-g"]);
    let ran = firmware
        .measure(&format!(
            "{M3} --from=spin --to=done --from=spin+2 --to=spin+6 --from=more.c:5 --to=more.c:7"
        ))
        .exits(0);
    assert_eq!(
        figures(&ran, "spin..done", "instructions"),
        [9.0, 21.0, 201.0, 2001.0]
    );
    assert_eq!(
        figures(&ran, "spin+0x2..spin+0x6", "instructions"),
        [9.0, 20.0, 200.0, 2000.0]
    );
    // A move and a call, then the function.
    assert_eq!(
        figures(&ran, "more.c:5..more.c:7", "instructions"),
        [3.0, 204.0, 204.0, 204.0]
    );

    for (places, words) in [
        (
            "--from=more.c:6 --to=done",
            "The nearest that have one: 5 and 7",
        ),
        ("--from=less.c:6 --to=done", "no such file"),
        ("--from=spn --to=done", "Did you mean spin?"),
        (
            "--from=spin --to=done --from=turn",
            "one --to for each --from",
        ),
        ("--span=filter", "no span \"filter\""),
    ] {
        firmware
            .measure(&format!("{M3} {places}"))
            .exits(2)
            .says(words);
    }
}

#[test]
fn marks_in_c_name_spans_and_change_no_byte() {
    let c = r#"
#include <barebench_marks.h>
#ifdef UNMARKED
#undef BAREBENCH_MARK
#define BAREBENCH_MARK(is_end, name) __asm__ volatile("" ::: "memory")
#endif
static inline __attribute__((always_inline)) void work(void) {
    BAREBENCH_BEGIN("three nops");
    __asm__ volatile("nop; nop; nop");
    BAREBENCH_END("three nops");
}
void dropped(void) { BAREBENCH_BEGIN("dropped"); work(); BAREBENCH_END("dropped"); }
void main(void) { BAREBENCH_BEGIN("all"); work(); __asm__ volatile("nop"); work(); BAREBENCH_END("all"); }"#;
    let build = |more| {
        Firmware::with_c(
            "cortex-m3",
            "",
            c,
            &[
                "-O2",
                "-ffunction-sections",
                "-Wl,--gc-sections",
                &include_marks(),
                more,
            ],
        )
    };
    let (marked, unmarked) = (build("-DMARKED"), build("-DUNMARKED"));
    let ran = marked.measure(M3).exits(0);
    assert_eq!(
        figures(&ran, "three nops", "instructions"),
        [2.0, 3.0, 3.0, 3.0]
    );
    assert_eq!(figures(&ran, "all", "instructions"), [1.0, 7.0, 7.0, 7.0]);
    assert!(!ran.stdout.contains("dropped"), "{}", ran.stdout);
    assert!(
        !marked
            .measure(&format!("{M3} --span=all"))
            .exits(0)
            .stdout
            .contains("nops")
    );

    let flash = |firmware: &Firmware| {
        Ran::of(tool("arm-none-eabi-objcopy", firmware.0.dir()).args([
            "-Oihex",
            "firmware.elf",
            "firmware.hex",
        ]))
        .exits(0);
        firmware.0.read("firmware.hex")
    };
    assert_eq!(flash(&marked), flash(&unmarked));

    let empty = "#include <barebench_marks.h>\nvoid main(void) { BAREBENCH_BEGIN(\"gone\"); BAREBENCH_END(\"gone\"); }";
    Firmware::with_c("cortex-m3", "", empty, &["-O2", &include_marks()])
        .measure(M3)
        .exits(2)
        .says("no instruction between its marks");
}

#[test]
fn marks_work_in_assembly_on_every_larger_core() {
    for (board, halt) in [
        ("aarch64-virt", "b ."),
        ("riscv64-virt", "j ."),
        ("x86_64-pc", "jmp ."),
    ] {
        let kernel = Kernel::new(
            board,
            &format!(
                "nop\nBAREBENCH_BEGIN(\"two\")\nnop; nop\nBAREBENCH_END(\"two\")\nnop; {halt}"
            ),
        );
        assert_eq!(
            figures(&kernel.measure("--calls 1").exits(0), "two", "instructions"),
            [1.0, 2.0, 2.0, 2.0]
        );
    }
}

#[test]
fn marks_and_generic_functions_work_in_rust() {
    let manifest = format!(
        "[package]\nname = \"marked\"\nedition = \"2024\"\n[workspace]\n[dependencies]\nbarebench = {{ path = {:?}, default-features = false }}",
        root()
    );
    let main = r#"
#![no_std]
#![no_main]
#[unsafe(link_section = ".vectors")]
#[unsafe(no_mangle)]
static VECTORS: (u32, extern "C" fn() -> !) = (0x2000_2000, _start);
#[inline(never)]
fn nops<const N: usize>() {
    unsafe { core::arch::asm!(".rept {}", "nop", ".endr", const N) }
}
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    barebench::begin!("four");
    unsafe { core::arch::asm!("nop; nop; nop; nop") };
    barebench::end!("four");
    nops::<10>();
    nops::<30>();
    loop {}
}
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }"#;
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest),
        ("src/main.rs", main),
        (
            "link.ld",
            "SECTIONS { .text 0 : { KEEP(*(.vectors)) *(.text*) } /DISCARD/ : { *(.ARM.exidx*) } }",
        ),
    ]);
    let script = format!("-Clink-arg=-T{}", scratch.dir().join("link.ld").display());
    let mut cargo = tool("cargo", scratch.dir());
    Ran::of(cargo.args([
        "rustc",
        "--release",
        "--target=thumbv7m-none-eabi",
        "--",
        &script,
    ]))
    .exits(0);
    let image = crate::support::target_dir().join("thumbv7m-none-eabi/release/marked");
    let ran = run(
        &scratch,
        &format!("measure {image:?} --board cortex-m3 --format json --span four --function nops"),
    )
    .exits(0);
    assert_eq!(figures(&ran, "four", "instructions"), [1.0, 4.0, 4.0, 4.0]);
    let [calls, least, _, greatest] = figures(&ran, "nops", "instructions");
    assert_eq!([calls, greatest - least], [2.0, 20.0]);
}

#[test]
fn a_span_goes_through_a_system_call_and_into_an_interrupt() {
    let text = "
function main
    movs r4, #3
1:  nop
asks: nop; svc #0
answered: ldr r1, =0xe000ed04; ldr r0, =1 << 26
raises: str r0, [r1]; isb
    nop; subs r4, #1; bne 1b
    bx lr
    .ltorg
function on_svc
    nop
serves: nop; nop; bx lr
function on_tick
    nop; nop
woken: bx lr";
    let firmware = Firmware::new("cortex-m3", text);
    let ran = firmware.measure(&format!("{M3} --from=asks --to=serves --from=serves --to=answered --from=raises --to=woken --from=woken --to=asks --calls=2")).exits(0);
    assert_eq!(
        figures(&ran, "asks..serves", "instructions"),
        [2.0, 3.0, 3.0, 3.0]
    );
    assert_eq!(
        figures(&ran, "serves..answered", "instructions"),
        [2.0, 3.0, 3.0, 3.0]
    );
    // The interrupt comes before the barrier or after it. Either way a round has these eight instructions, and three more.
    let [there, back] =
        ["raises..woken", "woken..asks"].map(|span| figures(&ran, span, "instructions")[2]);
    assert!(
        [3.0, 4.0].contains(&there) && there + back == 9.0,
        "{there} {back}"
    );
    assert!(figures(&ran, "raises..woken", "cycles")[1] >= there + 12.0);
    assert!(
        row(&ran, "raises..woken", "instructions")["reason"]
            .as_str()
            .unwrap()
            .contains("another thread or handler")
    );
    assert!(row(&ran, "asks..serves", "instructions")["reason"].is_null());
}

#[test]
fn by_gives_a_row_for_each_value_and_the_gate_sees_the_shortest() {
    let firmware = |extra: &str| {
        let calls = "movs r1, #4; bl fir; movs r1, #64; bl fir; movs r1, #64; bl fir; movs r1, #200; bl fir; movs r1, #2; bl fir";
        Firmware::new(
            "cortex-m3",
            &format!(
                "function main\npush {{lr}}; {calls}; pop {{pc}}\nfunction fir\ncmp r1, #4; bne 1f; {extra}\n1: subs r1, #1; bne 1b; bx lr"
            ),
        )
    };
    let (before, after) = (firmware("nop"), firmware("nop; nop"));
    for board in ["cortex-m3", "nrf52840"] {
        let ran = before.measure(&format!("firmware.elf --board={board} --function=fir --by=ARG1 -e instructions --save-baseline=main")).exits(0);
        let names: Vec<_> = ran
            .rows()
            .iter()
            .map(|row| row["benchmark"].clone())
            .collect();
        assert_eq!(names, ["fir/2", "fir/4", "fir/64", "fir/200"]);
        assert_eq!(
            figures(&ran, "fir/4", "instructions"),
            [1.0, 12.0, 12.0, 12.0]
        );
        assert_eq!(
            figures(&ran, "fir/64", "instructions"),
            [2.0, 131.0, 131.0, 131.0]
        );
    }
    // The image's name changes with its version, and the baseline still holds it.
    std::fs::copy(
        after.0.dir().join("firmware.elf"),
        before.0.dir().join("firmware-1.3.elf"),
    )
    .unwrap();
    let gated = before.measure("firmware-1.3.elf --board=cortex-m3 --function=fir --by=r1 -e instructions --baseline=main --fail-above=5");
    gated
        .exits(1)
        .says("fir/4 on cortex-m3: instructions rose from 12 to 13");

    for (by, words) in [
        ("arg4", "the rest on the stack"),
        ("x0", "no such register"),
        ("iir=r0", "nothing of that name"),
        ("thread", "only a whole run"),
    ] {
        before
            .measure(&format!("{M3} --function=fir --by={by}"))
            .exits(2)
            .says(words);
    }
    let many = Firmware::new(
        "cortex-m3",
        "function main\nmov r4, lr; ldr r0, =300; 1: bl leaf; subs r0, #1; bne 1b; bx r4\n.ltorg\nfunction leaf\nbx lr",
    );
    many.measure(&format!("{M3} --function=leaf --by=arg0"))
        .exits(1)
        .says("more than 256 values");
}
