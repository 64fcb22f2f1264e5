//! What is said when an image does not get to its work.

use super::super::firmware::{Firmware, figures};
use super::Kernel;
use crate::support::{Ran, tool};

#[test]
fn a_fault_has_its_cause_its_address_and_its_line() {
    let c = "__attribute__((noipa)) int peek(volatile int *where) {\n  return *where + 1;\n}\nvoid main(void) { peek((int *)0x20000000); peek((int *)0x6ffffff0); }";
    let firmware = Firmware::with_c("cortex-m3", "", c, &["-O1", "-g"]);
    let ran = firmware
        .measure("firmware.elf --board=cortex-m3 --function=peek")
        .exits(1);
    ran.says("call 2 never returned")
        .says("in peek (more.c:2): bus fault at 0x6ffffff0, by `ldr r0, [r0]`");

    for (board, text, words) in [
        (
            "riscv64-virt",
            "la t0, 1f; csrw mtvec, t0; jal f; .balign 4; 1: j .\nfunction f\nli a1, 8; sd a0, 16(a1); nop; ret",
            "store access fault at 0x18",
        ),
        (
            "riscv64-virt",
            "jal f\nfunction f\nnop; .word 0xffffffff",
            "Its vector, 0x0, has no code",
        ),
        (
            "aarch64-virt",
            "bl f\nfunction f\nmov x1, #0xf00000000; ldr x0, [x1]; nop; ret",
            "memory access fault, by `ldr x0, [x1]`",
        ),
        (
            "aarch64-virt",
            "adr x0, 1f; msr vbar_el1, x0; bl f\nfunction f\nmov x1, #0xf00000000; ldr x0, [x1]; ret\n.balign 2048; 1: .rept 512; b .; .endr",
            "with 0xf00000000 in its base register",
        ),
        // A triple fault ends QEMU with the status 0.
        (
            "x86_64-pc",
            "mov $0x200000, %esp; call f; call f\nfunction f\ninc %edi; cmp $0, %esi; mov $0, %esi; jmp 1f; 1: ud2",
            "undefined instruction, by `ud2`. No handler",
        ),
    ] {
        Kernel::new(board, text)
            .measure("--function f")
            .exits(1)
            .says("took a fault at 0x")
            .says(" in f (kernel.S:")
            .says(words);
    }
}

#[test]
fn a_fault_after_a_long_boot_is_explained_too() {
    let text = "la t0, 2f; csrw mtvec, t0; li t0, 20000000; 1: addi t0, t0, -1; bnez t0, 1b\nld a0, 8(zero); jal f; .balign 4; 2: j .\nfunction f\nret";
    Kernel::new("riscv64-virt", text)
        .measure("--function f")
        .exits(1)
        .says("never called")
        .says("load access fault at 0x8");
}

#[test]
fn an_image_for_other_addresses_or_another_core_is_told_so() {
    let far = Kernel::new("aarch64-virt", "");
    far.build("kernel", "0x90000000", "bl f; b .\nfunction f\nret");
    far.measure("--function f")
        .exits(2)
        .says("loads at 0x90000000, and aarch64-virt has RAM from 0x40100000");

    let firmware = Firmware::new(
        "cortex-m4",
        "function main\nnop; smlad r0, r1, r2, r3; bx lr",
    );
    let on_m0 = firmware
        .measure("firmware.elf --board=cortex-m0plus --function=main")
        .exits(1);
    on_m0
        .says("by `smlad r0, r1, r2, r3`")
        .says("compiled for ARMv7E-M, and cortex-m0plus is ARMv6-M");

    let copy = |arguments: &str| {
        Ran::of(tool("arm-none-eabi-objcopy", firmware.0.dir()).args(arguments.split(' '))).exits(0)
    };
    copy("--change-addresses=0x08000000 firmware.elf far.elf");
    copy("-Oihex far.elf far.hex");
    for image in ["far.elf", "far.hex"] {
        let ran = firmware
            .measure(&format!("{image} --board=cortex-m4 --function=0x100"))
            .exits(2);
        ran.says("0x8000000")
            .says("flash from 0x0 to 0x400000")
            .says("Name its chip");
    }
}

#[test]
fn intel_hex_runs_under_qemu_and_a_function_is_named_by_its_address() {
    let firmware = Firmware::new(
        "cortex-m3",
        "function main\npush {lr}; bl outer; bl outer; pop {pc}\n.org 0x100\nouter: push {lr}; bl 1f; pop {pc}; 1: bx lr",
    );
    Ran::of(tool("arm-none-eabi-objcopy", firmware.0.dir()).args([
        "-Oihex",
        "firmware.elf",
        "firmware.hex",
    ]))
    .exits(0);
    let ran = firmware
        .measure("firmware.hex --board=cortex-m3 --function=0x101")
        .exits(0);
    assert_eq!(figures(&ran, "0x101", "instructions"), [2.0, 4.0, 4.0, 4.0]);
}

#[test]
fn a_loop_with_no_way_out_is_seen_and_one_that_waits_is_not() {
    const BLINKS: &str =
        "1: movs r0, #200; bl delay; b 1b\nfunction delay\nsubs r0, #1; bne delay; bx lr";
    const TICKS: &str =
        "ldr r1, =0xe000e010; ldr r0, =100000; str r0, [r1, #4]; movs r0, #7; str r0, [r1]";
    let measure = |main: &str| {
        let firmware = Firmware::new(
            "cortex-m3",
            &format!(
                "function main\n{main}\n.ltorg\nfunction work\nbx lr\nfunction on_tick\nbx lr"
            ),
        );
        // Only a loop that is not seen would use up the time-out.
        firmware
            .measure("firmware.elf --board=cortex-m3 --function=work -e instructions --timeout=600")
    };
    measure(BLINKS).exits(1).says("came to an endless loop");
    measure(&format!("{TICKS}\n{BLINKS}"))
        .exits(1)
        .says("interrupts that did nothing new");
    // Both programs below make their call only after 12 million turns.
    // The second returns early under a condition.
    measure("push {lr}; ldr r0, =12000000; 1: subs r0, #1; bne 1b; bl work; pop {pc}").exits(0);
    let polls = "ldr r4, =12000000; 1: bl poll; b 1b\nfunction poll\nsubs r4, #1; it ne; bxne lr; bl work; b .";
    measure(polls).exits(0);
}
