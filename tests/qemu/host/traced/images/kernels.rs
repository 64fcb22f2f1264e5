//! Kernels: moved code, other files' symbols, causes of traps, consoles and long boots.

use super::super::firmware::{figures, row};
use super::{Kernel, profiled};
use crate::support::{Ran, tool, until_timeout};

/// Copies its first page to 0x48000000, and calls `f` there ten times.
const RELOCATES: &str = "
    adr x0, _start; mov x1, #0x48000000; mov x2, #512
1:  ldr x3, [x0], #8; str x3, [x1], #8; subs x2, x2, #1; b.ne 1b
    adr x1, moved; and x1, x1, #0xfff; mov x0, #0x48000000; add x1, x1, x0; br x1
moved: mov x20, #10
2:  mov x0, x20; bl f; subs x20, x20, #1; b.ne 2b
    b .
function f
    mov x9, x30; bl g; ret x9
function g
    nop; ret";

#[test]
fn moved_code_is_found_by_itself_or_by_its_offset() {
    let kernel = Kernel::new("aarch64-virt", RELOCATES);
    let found = kernel
        .measure("--function f")
        .exits(0)
        .says("--symbols kernel.elf@0x7f00000");
    assert_eq!(figures(&found, "f", "instructions"), [10.0, 5.0, 5.0, 5.0]);
    let told = kernel
        .measure("--function f --symbols kernel.elf@0x7f00000 --by x0")
        .exits(0);
    assert!(!told.stderr.contains("booted again"), "{}", told.stderr);
    assert_eq!(figures(&told, "f/7", "instructions"), [1.0, 5.0, 5.0, 5.0]);
    assert_eq!(
        profiled(
            &kernel.profile("--function f").exits(0),
            "f",
            "g",
            "instructions"
        ),
        20
    );

    // With no symbols, a function is named by the address at which it runs.
    Ran::of(tool("aarch64-linux-gnu-strip", kernel.scratch.dir()).arg("kernel.elf")).exits(0);
    let stripped = kernel.measure("--function 0x48000048").exits(0);
    assert_eq!(
        figures(&stripped, "0x48000048", "instructions"),
        [10.0, 5.0, 5.0, 5.0]
    );
}

#[test]
fn programs_that_share_their_addresses_are_told_apart_by_their_code() {
    let loader = "
    li s0, 0x80200000
    la a0, first; call load; jalr s0; jalr s0; jalr s0
    la a0, second; call load; jalr s0
    j .
function load
    ld t1, 0(a0); sd t1, 0(s0); fence.i; ret
    .balign 8
first: li a1, 1; ret
    .balign 8
second: li a1, 2; nop; nop; ret";
    let kernel = Kernel::new("riscv64-virt", loader);
    kernel.build("first", "0x80200000", "li a1, 1; ret");
    kernel.build("second", "0x80200000", "li a1, 2; nop; nop; ret");
    let ran = kernel.measure("--symbols first.elf --symbols second.elf --function first.elf:_start,second.elf:_start").exits(0);
    assert_eq!(
        figures(&ran, "first.elf:_start", "instructions"),
        [3.0, 2.0, 2.0, 2.0]
    );
    assert_eq!(
        figures(&ran, "second.elf:_start", "instructions"),
        [1.0, 4.0, 4.0, 4.0]
    );
    kernel
        .measure("--symbols first.elf --function _start")
        .exits(2)
        .says("FILE:NAME");
}

#[test]
fn a_multiboot_kernel_of_32_bits_is_measured() {
    let text = "mov $0x200000, %esp; mov $10, %ebx\n1: call f; dec %ebx; jnz 1b\nxor %eax, %eax; out %eax, $0xf4; jmp .\nfunction f\npusha; inc %eax; popa; ret";
    let ran = Kernel::new("x86_64-pc", text)
        .measure("--function f -e instructions,stack-depth")
        .exits(0);
    assert_eq!(figures(&ran, "f", "instructions"), [10.0, 4.0, 4.0, 4.0]);
    assert_eq!(figures(&ran, "f", "stack-depth")[3], 32.0);
}

#[test]
fn a_trap_handler_has_a_row_for_each_cause() {
    let text = "
    la t0, trap; csrw mtvec, t0
    ecall; ecall; .word 0xffffffff
    j .
    .balign 4
function trap
    csrr t1, mcause; li t2, 2; bne t1, t2, 1f
    nop; nop
1:  csrr t1, mepc; addi t1, t1, 4; csrw mepc, t1; mret";
    let ran = Kernel::new("riscv64-virt", text)
        .measure("--function trap --by mcause")
        .exits(0);
    assert_eq!(
        figures(&ran, "trap/11", "instructions"),
        [2.0, 7.0, 7.0, 7.0]
    );
    assert_eq!(
        figures(&ran, "trap/2", "instructions"),
        [1.0, 9.0, 9.0, 9.0]
    );
}

#[test]
fn the_uart_is_shown_and_can_be_typed_on() {
    let text = "
    mov x19, #0x09000000; mov w1, #0x301; str w1, [x19, #0x30]
    mov w1, #'>'; str w1, [x19]
1:  ldr w1, [x19, #0x18]; tbnz w1, #4, 1b
    ldr w0, [x19]; str w0, [x19]; bl key; b 1b
function key
    ret";
    let kernel = Kernel::new("aarch64-virt", text);
    let ran = kernel
        .measure("--function key --by w0 --calls 4 --prompt '>' --input aab")
        .exits(0)
        .says(">aab");
    assert_eq!(
        [
            figures(&ran, "key/97", "instructions")[0],
            figures(&ran, "key/13", "instructions")[0]
        ],
        [2.0, 1.0]
    );
    let run = |seconds| {
        kernel.measure(&format!(
            "--function key --prompt login: --input a --timeout {seconds}"
        ))
    };
    until_timeout(2, run, |ran| ran.stderr.contains("never printed"))
        .exits(1)
        .says("It never printed \"login:\"");
}

/// After a long boot, three threads take turns through `switch`, and all wait at the same place in `pause`.
/// Only the first calls `work`, and only in a system call, which the trace starts inside.
const LONG_BOOT: &str = "
    la t0, trap; csrw mtvec, t0
    li sp, 0x80110000; li s1, 0x80100000
    la t0, other; li t1, 0x80120000; sd t0, -8(t1); addi t1, t1, -16; sd t1, 8(s1)
    li t1, 0x80130000; sd t0, -8(t1); addi t1, t1, -16; sd t1, 16(s1)
    li s2, 0; call pause; call pause
    li t0, 30000000
1:  addi t0, t0, -1; bnez t0, 1b
    ecall; ecall; ecall
    j .
function other
    call pause; .rept 50; nop; .endr; j other
function pause
    addi sp, sp, -16; sd ra, 8(sp); call switch; ld ra, 8(sp); addi sp, sp, 16; ret
function switch
    addi sp, sp, -16; sd ra, 8(sp)
    add t0, s1, s2; sd sp, 0(t0); addi s2, s2, 8; li t1, 24; remu s2, s2, t1
    add t0, s1, s2; ld sp, 0(t0)
    ld ra, 8(sp); addi sp, sp, 16; ret
    .balign 4
function trap
    call work; csrr t1, mepc; addi t1, t1, 4; csrw mepc, t1; mret
function work
    addi sp, sp, -16; sd ra, 8(sp); call pause; ld ra, 8(sp); addi sp, sp, 16; ret";

#[test]
fn a_long_boot_is_not_traced_and_threads_are_still_told_apart() {
    let kernel = Kernel::new("riscv64-virt", &LONG_BOOT.replace("call ", "jal "));
    let ran = kernel
        .measure("--function work,trap --simulate -e instructions,stack-depth,L1-dcache-loads")
        .exits(0);
    // 6 instructions of `work`, 6 of `pause` and 12 of `switch`.
    assert_eq!(
        figures(&ran, "work", "instructions"),
        [3.0, 24.0, 24.0, 24.0]
    );
    assert_eq!(
        figures(&ran, "trap", "instructions"),
        [3.0, 29.0, 29.0, 29.0]
    );
    assert!(
        row(&ran, "work", "L1-dcache-loads")["reason"]
            .as_str()
            .unwrap()
            .contains("was not traced")
    );
    // The depth leaves out the stack that `switch` goes over to.
    // The frame that `switch` pushes first may be unseen.
    assert!((32.0..=48.0).contains(&figures(&ran, "work", "stack-depth")[3]));

    // A function that is done during the boot does not keep the trace going for the others.
    let ran = kernel.measure("--function switch,work --calls 3").exits(0);
    assert_eq!(
        figures(&ran, "switch", "instructions"),
        [3.0, 12.0, 12.0, 12.0]
    );
    assert_eq!(
        figures(&ran, "work", "instructions"),
        [3.0, 24.0, 24.0, 24.0]
    );
}
