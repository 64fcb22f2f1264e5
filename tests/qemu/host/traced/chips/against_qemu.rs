//! The same firmware runs under QEMU and on barebench's own microcontroller, and must say the same.

use super::random::{ARMV8, BASELINE, DOUBLE, DSP, LATER_SINGLE, MAINLINE, Random, SINGLE};
use super::{Flashed, said};
use crate::support::board;

/// Makes up the state before an instruction, with many values at which arithmetic has an edge, and
/// says the state after it.
const STATES: &str = r#"
uint32_t state[23], memory[32], seed;
static uint32_t random(void) {
    seed += 0x9e3779b9;
    uint32_t mixed = (seed ^ seed >> 16 ^ SEED * 0x10001) * 0x85ebca6b;
    mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35;
    return mixed ^ mixed >> 16;
}
static const uint32_t EDGES[16] = {
    0, 1, 32, 0x7fff, 0x80008000, 0x7fffffff, 0x80000000, 0xffffffff,
    0x7f800000, 0xff800001, 0x7ff00000, 0x00800000, 0x00100000, 0x7f7fffff, 0x3fc00000, 0x4f000000,
};
static uint32_t value(void) {
    switch (random() & 7) {
    case 0: case 1: return EDGES[random() & 15];
    case 2: return EDGES[random() & 15] + (random() & 3) - 2;
    case 3: return random() & 63;
    case 4: return (random() & 0x87ffffff) + 0x3c000000;
    default: return random();
    }
}
void make_up(void) {
    for (int word = 0; word < 23; word++) state[word] = value();
    for (int word = 0; word < 32; word++) memory[word] = random();
    state[6] = random() & 12;
    state[7] = (uint32_t)&memory[16];
    /* QEMU gives ARMv6-M a Q flag, which that does not have. */
    state[13] = random() & (__ARM_ARCH == 6 ? 0xf0000000 : ~0);
    /* Every way to round, with and without flushing, default NaNs and the other half precision. */
    state[14] = random() & (random() & 1 ? 0xf7c00000 : 0xf0000000);
}
void show(uint32_t *registers, int count) {
    uint32_t sum = 0;
    for (int word = 0; word < 32; word++) sum = sum * 33 + memory[word];
    registers[0] = sum;
    say(registers, count);
}
"#;

/// `before` loads a made-up state. `after` says a sum of the memory, FPSCR, APSR, r8 to r12, s0 to s7
/// and r0 to r7.
const AROUND: &str = "
    .thumb_func
before:
    push {r0, lr}
    bl make_up
    ldr r0, =state
    .if HAS_FPU
    add r1, r0, #60; vldm r1, {s0-s7}; ldr r1, [r0, #56]; vmsr fpscr, r1
    .endif
    ldr r1, [r0, #52]
    .if HAS_DSP
    msr APSR_nzcvqg, r1
    .else
    msr APSR_nzcvq, r1
    .endif
    .irp number, 8, 9, 10, 11, 12
    ldr r1, [r0, #4 * \\number]; mov r\\number, r1
    .endr
    add sp, #4
    ldm r0, {r0-r7}
    pop {pc}
    .thumb_func
after:
    push {r0-r7, lr}
    mrs r2, APSR
    .if HAS_FPU
    vpush {s0-s7}; vmrs r1, fpscr
    .else
    movs r1, #0
    .endif
    mov r3, r8; mov r4, r9; mov r5, r10; mov r6, r11; mov r7, r12
    push {r0-r7}
    mov r0, sp
    movs r1, #16 + 8 * HAS_FPU
    bl show
    add sp, #4 * (16 + 8 * HAS_FPU)
    pop {pc}
    .ltorg
";

/// What firmware says under QEMU, and on a chip with the same core and memory.
fn on_both(firmware: &Flashed, core: &str, fpu: &str) -> [Vec<Vec<u32>>; 2] {
    let board = board(core);
    let (target, flash) = (&board.targets[0], board.memory.flash.unwrap().start.0);
    let chip = format!(
        "target = '{target}'\n\
         memory = {{ flash = {{ start = {flash}, size = '4MiB' }}, ram = {{ start = 0x20000000, size = '64KiB' }} }}\n\
         timing.core = '{core}'\n\
         mcu = {{ top-clock = '16MHz', fpu = '{fpu}', priority-bits = 8, mpu-regions = 8 }}\n"
    );
    std::fs::write(firmware.0.dir().join("own.toml"), chip).unwrap();
    [core, "./own.toml"].map(|board| {
        said(
            &firmware
                .measure(&format!(
                    "firmware.elf --function main --events instructions --board {board}"
                ))
                .exits(0),
        )
    })
}

fn flags(fpu: &str) -> &'static [&'static str] {
    if fpu == "none" {
        &[]
    } else {
        &["-mfloat-abi=hard"]
    }
}

fn agree_on_random_instructions(core: &str, fpu: &str, forms: &[&[&str]]) {
    const OF_EACH_FORM: usize = 50;
    /// `measure` shows only so much of what firmware says.
    const IN_ONE_BOOT: usize = 290;
    let mut random = Random(26);
    let mut cases = Vec::new();
    for form in forms.concat() {
        cases.extend((0..OF_EACH_FORM).map(|_| random.instance(form)));
    }
    for (seed, cases) in cases.chunks(IN_ONE_BOOT).enumerate() {
        agree_on(cases, seed, core, fpu, forms.contains(&DSP));
    }
}

fn agree_on(cases: &[String], seed: usize, core: &str, fpu: &str, has_dsp: bool) {
    let (has_fpu, has_dsp) = (u8::from(fpu != "none"), u8::from(has_dsp));
    let mut assembly = format!(
        "HAS_FPU = {has_fpu}; HAS_DSP = {has_dsp}\n{AROUND}\n.global main; .type main, %function; main: push {{r4, lr}}\n"
    );
    assembly.extend(
        cases
            .iter()
            .map(|case| format!("bl before; {case}; bl after\n")),
    );
    assembly += "pop {r4, pc}; .size main, . - main";

    let firmware = Flashed::with_assembly(
        core,
        &format!("#define SEED {seed}\n{STATES}"),
        &assembly,
        flags(fpu),
    );
    let [qemu, own] = on_both(&firmware, core, fpu);
    assert_eq!([qemu.len(), own.len()], [cases.len(); 2]);
    let differing = cases
        .iter()
        .zip(qemu.iter().zip(&own))
        .filter(|(_, (qemu, own))| qemu != own);
    let differing: Vec<_> = differing
        .map(|(case, (qemu, own))| format!("{case}\n  QEMU {qemu:x?}\n  own  {own:x?}"))
        .collect();
    assert!(
        differing.is_empty(),
        "{} differ:\n{}",
        differing.len(),
        differing.join("\n")
    );
}

#[test]
fn random_instructions_do_the_same_on_an_m0() {
    agree_on_random_instructions("cortex-m0", "none", &[BASELINE]);
}

#[test]
fn random_instructions_do_the_same_on_an_m3() {
    agree_on_random_instructions("cortex-m3", "none", &[BASELINE, MAINLINE]);
}

#[test]
fn random_instructions_do_the_same_on_an_m4() {
    agree_on_random_instructions("cortex-m4", "single", &[MAINLINE, DSP, SINGLE]);
}

#[test]
fn random_instructions_do_the_same_on_an_m7() {
    agree_on_random_instructions("cortex-m7", "double", &[DSP, SINGLE, LATER_SINGLE, DOUBLE]);
}

#[test]
fn random_instructions_do_the_same_on_an_m33() {
    agree_on_random_instructions(
        "cortex-m33",
        "single",
        &[BASELINE, MAINLINE, DSP, SINGLE, LATER_SINGLE, ARMV8],
    );
}

/// Each handler says its number, its way back, the status of faults and a part of its frame. A fault's
/// handler steps over the instruction, which is always a wide one.
const EXCEPTIONS: &str = r#"
void note(uint32_t *frame, uint32_t way_back) {
    uint32_t number, control;
    __asm volatile("mrs %0, ipsr; mrs %1, control" : "=r"(number), "=r"(control));
    uint32_t status = REG(0xe000ed28), hard_status = REG(0xe000ed2c);
    SAY(number, way_back, control, status, hard_status, status & 0x80 ? REG(0xe000ed34) : 0,
        (uint32_t)frame, frame[6], frame[7] & 0x010003ff, REG(0xe000ed04) & 0x141ff1ff);
    REG(0xe000ed28) = status;
    REG(0xe000ed2c) = hard_status;
    if (number < 7) frame[6] += 4;
    if (number == 11) __asm volatile("msr control, %0" : : "r"(control & ~1));
    if (number == 16) { REG(0xe000e200) = 2 | 4; __asm volatile("dsb; isb"); SAY(16); }
}
#define NOW(text) __asm volatile(text "; dsb; isb" ::: "r0", "r1", "r2", "r3", "memory")
static void fault_in_each_way(void) {
    NOW("udf.w #0");
    NOW("mov r0, #0; udiv r0, r0, r0");
    NOW("movw r0, #2; movt r0, #0x2000; ldrd r0, r1, [r0]");
    NOW("movw r0, #0x1000; movt r0, #0x2000; str.w r0, [r0]");
}
int main(void) {
    REG(0xe000ed14) |= 1 << 4;
#if __ARM_ARCH == 7
    REG(0xe000ed9c) = 0x20001000 | 1 << 4;
    REG(0xe000eda0) = 6 << 24 | 4 << 1 | 1;
#else
    REG(0xe000ed9c) = 0x20001000 | 3 << 1;
    REG(0xe000eda0) = 0x20001000 | 1;
#endif
    REG(0xe000ed94) = 5;
    NOW("nop");
    fault_in_each_way();
    REG(0xe000ed24) = 7 << 16;
    fault_in_each_way();

    /* Interrupt 1 preempts interrupt 0, and 2 follows it. */
    REG(0xe000e400) = 0x00c04080;
    REG(0xe000e100) = 7;
    NOW("cpsid i"); REG(0xe000e200) = 1; NOW("nop"); SAY(1); NOW("cpsie i");
    NOW("mov r0, #0x80; msr basepri, r0"); REG(0xe000e200) = 6; NOW("nop"); SAY(2);
    NOW("mov r0, #0; msr basepri, r0");
    NOW("cpsid f"); REG(0xe000ed04) = 1 << 28; NOW("nop"); SAY(3); NOW("cpsie f");

    REG(0xe000ed94) = 0;
    NOW("sub sp, #4; svc 0; add sp, #4");
#ifdef __ARM_FP
    NOW("vmov s0, r0; svc 0");
#endif
    NOW("movw r0, #0x800; movt r0, #0x2000; msr psp, r0; mrs r0, control; orr r0, #3; msr control, r0; isb; svc 0;"
        "mrs r0, control; bic r0, #2; msr control, r0");
    SAY(4);
}
"#;

const HANDLERS: &str = "
    .irp handler, on_fault, on_svc, on_pendsv, on_interrupt
    .global \\handler
    .thumb_func
\\handler:
    .endr
    tst lr, #4; ite eq; mrseq r0, msp; mrsne r0, psp
    mov r1, lr
    b note
";

#[test]
fn faults_and_interrupts_come_in_the_same_order_with_the_same_frames() {
    for (core, fpu) in [
        ("cortex-m3", "none"),
        ("cortex-m4", "single"),
        ("cortex-m7", "double"),
        ("cortex-m33", "single"),
    ] {
        let firmware = Flashed::with_assembly(core, EXCEPTIONS, HANDLERS, flags(fpu));
        let [qemu, own] = on_both(&firmware, core, fpu);
        assert!(qemu.len() > 18, "{core}: {qemu:x?}");
        for (qemu, own) in qemu.iter().zip(&own) {
            assert_eq!(format!("{own:x?}"), format!("{qemu:x?}"), "{core}");
        }
        assert_eq!(own.len(), qemu.len(), "{core}");
    }
}
