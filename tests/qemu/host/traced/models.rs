//! The timing models, on short sequences whose cycles are known.
//!
//! The figures of the M3 and the M4 are those that CMEmu recorded on an STM32F100 and a CC2652, or
//! those of Arm's manuals. The M0+'s are Thomas Pornin's, and the M33's and the M7's Jan Oleksiewicz's.

use super::firmware::{Firmware, figures, row};

/// The values of `r0` and `r1`, some instructions, and their cycles. `r4` points into RAM.
type Case = ([u32; 2], &'static str, u64);

const ANY: [u32; 2] = [3, 5];

/// A function for each case, and one that only returns. Each is called twice.
fn firmware(core: &str, cases: &[Case]) -> Firmware {
    let (mut main, mut functions) = (String::new(), String::new());
    for (index, ([first, second], body, _)) in cases.iter().chain(&[(ANY, "", 0)]).enumerate() {
        let call =
            format!("ldr r0, ={first}; ldr r1, ={second}; ldr r4, =0x20000100; bl f{index}\n");
        main += &format!("{call}{call} b 1f; .ltorg; 1:\n");
        functions += &format!("function f{index}\n{body}\nbx lr\n");
    }
    let text = format!("function main\npush {{lr}}\n{main}pop {{pc}}\n{functions}");
    Firmware::new(core, &text)
}

/// The cycles of each case, without those of its return.
fn cycles(firmware: &Firmware, count: usize, options: &str) -> Vec<u64> {
    let names: Vec<_> = (0..=count).map(|index| format!("f{index}")).collect();
    let arguments = format!("firmware.elf --function={} {options}", names.join(","));
    let ran = firmware.measure(&arguments).exits(0);
    let least = |name: &String| figures(&ran, name, "cycles")[1] as u64;
    let empty = least(&names[count]);
    names[..count]
        .iter()
        .map(|name| least(name) - empty)
        .collect()
}

#[track_caller]
fn check(core: &str, cases: &[Case]) {
    let found = cycles(
        &firmware(core, cases),
        cases.len(),
        &format!("--board={core}"),
    );
    let wrong: Vec<_> = cases
        .iter()
        .zip(found)
        .filter(|(case, found)| case.2 != *found)
        .collect();
    assert!(wrong.is_empty(), "{core}: {wrong:#?}");
}

/// What the M3 and the M4 do alike.
const THREE_STAGES: [Case; 21] = [
    (ANY, "adds r0, r1; eors r0, r1; muls r0, r1, r0", 3),
    (ANY, "ldr r0, [r4]", 2),
    (
        ANY,
        "ldr r0, [r4]; ldr r1, [r4, #4]; ldr r2, [r4, #8]; ldr r3, [r4]",
        5,
    ),
    (ANY, "str r0, [r4]; adds r1, #1", 2),
    ([4, 0], "str r1, [r4, r0]; adds r1, #1", 3),
    (ANY, "str r0, [r4]; ldr r1, [r4]", 4),
    (ANY, "adds r1, #4; ldr r0, [r4]", 3),
    (ANY, "adds r4, #4; ldr r0, [r4]", 4),
    (ANY, "ldrd r0, r1, [r4]", 3),
    (ANY, "ldm r4!, {r0-r3}", 5),
    ([2, 0], "ldr r1, [r4, r0]", 3),
    ([1, 0], "ldr r1, [r4, r0]", 4),
    (ANY, "b 1f; nop; 1:", 2),
    (ANY, "cmp r0, r1; beq 1f; nop; 1:", 3),
    (
        ANY,
        "adds r2, #1; adds r2, #1; cmp r0, r1; it ne; addne r0, #1",
        4,
    ),
    ([0, 7], "udiv r0, r0, r1", 2),
    ([6, 70], "udiv r0, r0, r1", 3),
    // The operands are made just before, and then overwritten.
    (
        ANY,
        "movs r0, #100; movs r1, #3; udiv r0, r0, r1; movs r1, #0",
        3 + 6,
    ),
    ([u32::MAX, 1], "udiv r0, r0, r1", 12),
    ([u32::MAX, 1], "sdiv r0, r0, r1", 5),
    ([u32::MAX, 1], "cmp.w r0, r1; it eq; udiveq r0, r0, r1", 3),
];

#[test]
fn the_m3_overlaps_transfers_and_times_by_operands() {
    let own = [
        (ANY, "mla r0, r0, r1, r0", 2),
        (ANY, "umull r2, r3, r0, r1", 3),
        ([0x3_0003, 5], "umull r2, r3, r0, r1", 4),
        ([0x3_0003, 0x5_0005], "umull r2, r3, r0, r1", 5),
        ([0x3_0003, 0x5_0005], "umlal r2, r3, r0, r1", 7),
        ([0, 0x5_0005], "adds r0, #3; umull r0, r1, r0, r1", 1 + 4),
    ];
    check("cortex-m3", &[&THREE_STAGES[..], &own].concat());
}

#[test]
fn the_m4_multiplies_in_one_cycle() {
    let own = [
        (ANY, "mla r0, r0, r1, r0", 1),
        ([0x3_0003, 0x5_0005], "umlal r2, r3, r0, r1", 1),
        (ANY, "smlad r0, r0, r1, r0; uadd8 r0, r0, r1", 2),
    ];
    check("cortex-m4", &[&THREE_STAGES[..], &own].concat());
}

#[test]
fn the_m0_and_the_m0_plus_differ_in_branches() {
    for (core, branch) in [("cortex-m0plus", 2), ("cortex-m0", 3)] {
        let cases = [
            (ANY, "adds r0, r1; muls r0, r1, r0", 2),
            (ANY, "ldr r0, [r4]; ldr r1, [r4]; str r1, [r4]", 6),
            (ANY, "push {r0-r3}; pop {r0-r3}", 10),
            (ANY, "cmp r0, r1; beq 1f; 1:", 2),
            (ANY, "cmp r0, r1; bne 1f; nop; 1:", 1 + branch),
            // With the return, which is subtracted: 1 + N, and then 3 + N or 4 + N.
            (ANY, "push {r4, lr}; pop {r4, pc}", 3 + 3),
        ];
        check(core, &cases);
    }
}

#[test]
fn the_m33_has_results_that_come_late() {
    let cases = [
        (ANY, "ldr.w r0, [r4]; add.w r1, r1, #1; add.w r0, r0, #1", 3),
        (ANY, "ldr.w r0, [r4]; add.w r0, r0, #1; add.w r1, r1, #1", 4),
        (ANY, "eor r0, r0, r1, ror #8; add.w r0, r0, #1", 3),
        (
            ANY,
            "mla r0, r1, r1, r0; mla r0, r1, r1, r0; add.w r1, r1, #1",
            3,
        ),
        (ANY, "ldm.w r4, {r0-r3}", 4),
    ];
    check("cortex-m33", &cases);
}

#[test]
fn the_m7_issues_pairs() {
    let cases = [
        (
            ANY,
            ".rept 10; add.w r0, r0, #1; add.w r1, r1, #1; .endr",
            10,
        ),
        (
            ANY,
            ".rept 10; ldr.w r0, [r4]; ldr.w r1, [r4, #4]; .endr",
            10,
        ),
        (ANY, ".rept 10; ldr.w r0, [r4]; .endr; nop.w", 10),
        (ANY, ".rept 10; str.w r0, [r4]; .endr; nop.w", 10),
        (ANY, ".rept 10; mla r0, r1, r1, r0; .endr; nop.w", 10),
    ];
    check("cortex-m7", &cases);
}

/// The M7's store buffer hides a few narrow stores, so the figure is what 40 more add to 40.
#[test]
fn the_m7_takes_longer_for_stores_of_less_than_a_word() {
    let cases = [
        ".rept 40; str.w r0, [r4]; .endr",
        ".rept 80; str.w r0, [r4]; .endr",
        ".rept 40; strb.w r0, [r4]; .endr",
        ".rept 80; strb.w r0, [r4]; .endr",
        ".rept 40; str.w r0, [r4, #1]; .endr",
        ".rept 80; str.w r0, [r4, #1]; .endr",
    ]
    .map(|body| (ANY, body, 0));
    let found = cycles(
        &firmware("cortex-m7", &cases),
        cases.len(),
        "--board=cortex-m7",
    );
    let each: Vec<_> = found
        .chunks(2)
        .map(|pair| (pair[1] - pair[0]) / 40)
        .collect();
    assert_eq!(each, [1, 2, 4]);
}

/// Arm gives 17 cycles each way for an M4.
#[test]
fn an_exception_pays_for_the_fpus_registers_only_if_they_are_stacked() {
    let text = "
    .fpu fpv4-sp-d16
function main
    push {lr}
    ldr r0, =0xe000ed88; mov r1, #0xf00000; str r1, [r0]; isb
    movs r0, #0; bl no_fpu
    vmov.f32 s0, s1
    movs r0, #0; bl lazy
    movs r0, #1; bl lazy_and_used
    ldr r0, =0xe000ef34; mov r1, #0x80000000; str r1, [r0]; isb
    movs r0, #0; bl eager
    movs r0, #1; bl eager_and_used
    pop {pc}
    .ltorg
function on_svc
    cbz r0, 1f; vmov.f32 s0, s1; 1: bx lr
    .irp name, no_fpu, lazy, lazy_and_used, eager, eager_and_used
function \\name
    svc 0; bx lr
    .endr";
    let names = ["no_fpu", "lazy", "lazy_and_used", "eager", "eager_and_used"];
    let arguments = format!(
        "firmware.elf --board=cortex-m4 --function={}",
        names.join(",")
    );
    let ran = Firmware::new("cortex-m4", text)
        .measure(&arguments)
        .exits(0);
    let [no_fpu, lazy, lazy_and_used, eager, eager_and_used] =
        names.map(|name| figures(&ran, name, "cycles")[1]);
    assert_eq!([lazy, eager], [no_fpu, no_fpu + 34.0]);
    assert_eq!(lazy_and_used, eager_and_used);
}

/// With no buffer, the CC2652 takes three cycles for each word of code.
#[test]
fn the_board_says_how_its_flash_is_built() {
    let bodies = [
        ".rept 32; add.w r0, r0, #1; .endr",
        ".rept 96; add.w r0, r0, #1; .endr",
    ];
    let firmware = firmware("cortex-m4", &bodies.map(|body| (ANY, body, 0)));
    for (keys, per_word) in [
        ("", 3.0),
        ("line-buffer = 16", 1.5),
        ("line-buffer = 16\nprefetch = true", 1.0),
        ("cache = { bytes = \"1KiB\", ways = 2, line = 16 }", 1.0),
        // The system bus takes two cycles for a fetch.
        ("code-in-ram = true", 2.0),
    ] {
        let board = format!("extends = \"cortex-m4\"\nwait-states = 2\n[timing]\n{keys}");
        firmware.0.write("chip.toml", &board);
        let found = cycles(&firmware, 2, "--board=chip.toml");
        assert_eq!((found[1] - found[0]) as f64 / 64.0, per_word, "{keys}");
    }
    let found = cycles(&firmware, 2, "--board=cortex-m4 --wait-states=5");
    assert_eq!(found[1] - found[0], 64 * 6);
}

#[test]
fn a_miss_in_the_cache_can_take_longer_than_a_read_of_the_flash() {
    let firmware = firmware(
        "cortex-m4",
        &[(ANY, ".rept 60; add.w r0, r0, r1; .endr", 0)],
    );
    let [plain, slower] = [0, 2].map(|more| {
        let keys = "line-buffer = 16\ncache = { bytes = '2KiB', ways = 2, line = 16 }";
        let board = format!(
            "extends = 'cortex-m4'\nwait-states = 4\n[timing]\n{keys}\nmiss-wait-states = {more}"
        );
        firmware.0.write("chip.toml", &board);
        let ran = firmware
            .measure("firmware.elf --board=chip.toml --function=f0")
            .exits(0);
        let [_, warm, _, cold] = figures(&ran, "f0", "cycles");
        [warm, cold]
    });
    // The function has 16 lines, and the caller pays for the first.
    assert_eq!(
        [slower[0] - plain[0], slower[1] - plain[1]],
        [0.0, 2.0 * 15.0]
    );
}

#[test]
fn the_small_multiplier_takes_32_cycles() {
    let firmware = firmware("cortex-m0", &[(ANY, "muls r0, r1, r0", 0)]);
    (firmware.0).write(
        "chip.toml",
        "extends = \"cortex-m0\"\ntiming.small-multiplier = true",
    );
    assert_eq!(cycles(&firmware, 1, "--board=chip.toml"), [32]);
}

#[test]
fn an_unknown_instruction_is_named_where_it_ran() {
    let firmware = firmware("cortex-m33", &[(ANY, "tt r0, r4", 0)]);
    let ran = (firmware.measure("firmware.elf --board=cortex-m33 --function=f0,f1")).exits(0);
    let says = |name| {
        row(&ran, name, "cycles")["reason"]
            .to_string()
            .contains("does not know")
    };
    assert!(says("f0") && !says("f1"), "{}", ran.stdout);
}

#[test]
fn the_m4s_fpu_divides_beside_the_core() {
    let on = ".fpu fpv4-sp-d16; ldr r0, =0xe000ed88; mov r1, #0xf00000; str r1, [r0]; isb; bx lr; .ltorg";
    let cases = [
        (ANY, on, 0),
        (ANY, "vadd.f32 s0, s1, s2; vadd.f32 s3, s1, s2", 2),
        (ANY, "vadd.f32 s0, s1, s2; vadd.f32 s3, s0, s2", 3),
        (ANY, "vfma.f32 s0, s1, s2", 3),
        (
            ANY,
            "vdiv.f32 s0, s1, s2; .rept 10; adds r0, #1; .endr; vmov.f32 s3, s1",
            15,
        ),
    ];
    let found = cycles(
        &firmware("cortex-m4", &cases),
        cases.len(),
        "--board=cortex-m4",
    );
    assert_eq!(found[1..], cases.map(|(.., cycles)| cycles)[1..]);
}
