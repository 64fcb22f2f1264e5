// Entered in Supervisor or Hyp mode with the MMU off. The kernel runs in Supervisor mode.
.section .text.boot, "ax"
.arm
.fpu vfpv3
.arch_extension virt
.global _start
_start:
    cpsid aif
    mrc p15, 0, r0, c0, c0, 5       // MPIDR
    tst r0, #0xff
    bne .Lsleep

    // Firmware may have loaded a raw image below the address that it was linked for.
    sub r0, pc, #(. + 8 - _start)
    ldr r1, =_start
    cmp r0, r1
    beq .Lin_place
    // Copy from the end, as the two places may overlap.
    ldr r2, =__bss_start
    add r0, r0, r2
    sub r0, r0, r1
1:  ldmdb r0!, {{r3-r6}}
    stmdb r2!, {{r3-r6}}
    cmp r2, r1
    bhi 1b
    dsb
    mcr p15, 0, r0, c7, c5, 0       // ICIALLU
    dsb
    isb
    ldr pc, =.Lin_place

.Lin_place:
    mrs r0, cpsr
    and r0, r0, #0x1f
    cmp r0, #0x1a
    bne .Lsupervisor
    // Leave Hyp mode with nothing trapped, and every counter given to the modes below it.
    mov r0, #0
    mcr p15, 4, r0, c1, c1, 0       // HCR
    mcr p15, 4, r0, c1, c1, 3       // HSTR
    movw r0, #0x33ff
    mcr p15, 4, r0, c1, c1, 2       // HCPTR
    mrc p15, 0, r0, c9, c12, 0      // PMCR
    ubfx r0, r0, #11, #5
    mcr p15, 4, r0, c1, c1, 1       // HDCR
    movw r0, #0x1d3
    msr spsr_cxsf, r0
    adr r0, .Lsupervisor
    msr elr_hyp, r0
    eret

.Lsupervisor:
    cps #0x12
    ldr sp, =__interrupt_stack_top
    cps #0x13
    ldr sp, =__stack_top

    ldr r0, =.Lvectors
    mcr p15, 0, r0, c12, c0, 0      // VBAR
    mov r0, #(0xf << 20)
    mcr p15, 0, r0, c1, c0, 2       // CPACR: the FPU and SIMD
    isb
    mov r0, #(1 << 30)
    vmsr fpexc, r0
    mov r2, #0
    vmsr fpscr, r2

    ldr r0, =__bss_start
    ldr r1, =__bss_end
    mov r3, #0
2:  strd r2, r3, [r0], #8
    cmp r0, r1
    blo 2b
    mov r11, #0
    bl {boot}

.Lsleep:
    wfi
    b .Lsleep

.balign 32
.global __barebench_vectors
__barebench_vectors:
.Lvectors:
.irp slot, 0, 1, 2, 3, 4, 5
    b .Lslot\slot
.endr
    b .Lirq
    b .Lslot7

.irp slot, 0, 1, 2, 3, 4, 5, 7
.Lslot\slot:
    mov r0, #\slot
    b .Lfault
.endr

.Lfault:
    mov r1, lr
    mrs r2, spsr
    cpsid aif, #0x13
    mov r3, lr
    ldr sp, =__fault_stack_top
    bl {fault}

.Lirq:
    sub lr, lr, #4
    push {{r0-r5, r12, lr}}
    vmrs r4, fpscr
    vmrs r5, mvfr0
    vpush {{d0-d7}}
    tst r5, #2                      // there are 32 double registers
    vpushne {{d16-d31}}
    mov r0, lr
    bl {irq}
    tst r5, #2
    vpopne {{d16-d31}}
    vpop {{d0-d7}}
    vmsr fpscr, r4
    ldm sp!, {{r0-r5, r12, pc}}^
.ltorg
