/* All that a C program needs to boot on QEMU's virt machine. QEMU clears .bss. */
#include "run.h"

void put_char(char letter)
{
    *(volatile unsigned *)0x09000000 = (unsigned char)letter;
}

/* Without NO_FPU the FPU is turned on, and the HVC is PSCI's SYSTEM_OFF. */
#ifdef __aarch64__
__asm__(".global _start\n"
        "_start: mov x0, #0x48000000; mov sp, x0\n"
#ifndef NO_FPU
        "mov x0, #(3 << 20); msr cpacr_el1, x0; isb\n"
#endif
        "bl run; ldr x0, =0x84000008; hvc #0\n"
        ".ltorg");
#else
__asm__(".arch_extension virt\n.fpu vfpv3-d16\n.arm\n.global _start\n"
        "_start: mov sp, #0x48000000\n"
#ifndef NO_FPU
        "mov r0, #(15 << 20); mcr p15, 0, r0, c1, c0, 2; isb; mov r0, #(1 << 30); vmsr fpexc, r0\n"
#endif
        "bl run; ldr r0, =0x84000008; hvc #0\n"
        ".ltorg");
#endif
