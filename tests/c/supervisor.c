/* Boots on RISC-V's virt machine as a kernel does that is its own firmware. Any trap ends the machine. */
#include "run.h"

void put_char(char letter)
{
    *(volatile char *)0x10000000 = letter;
}

__asm__(".section .start, \"ax\"\n.global _start\n"
        "_start: li sp, 0x84000000; li t0, -1; csrw pmpaddr0, t0; csrw mcounteren, t0; csrwi pmpcfg0, 0x1f\n"
        "la t0, 2f; csrw mtvec, t0; la t0, 1f; csrw mepc, t0; li t0, 1 << 11; csrw mstatus, t0; mret\n"
        "1: call run\n"
        ".balign 4\n"
        "2: li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0); j .\n"
        ".text");
