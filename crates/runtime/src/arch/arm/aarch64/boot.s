// Entered at EL1, EL2 or EL3 with the MMU off. The kernel stays at that level.
.section .text.boot, "ax"
.global _start
_start:
    msr daifset, #0xf
    mrs x0, mpidr_el1
    tst x0, #0xffffff
    b.ne .Lsleep

    // Firmware may have loaded a raw image below the address that it was linked for.
    adr x0, _start
    ldr x1, =_start
    cmp x0, x1
    b.eq .Lin_place
    // Copy from the end, as the two places may overlap.
    ldr x2, =__bss_start
    add x0, x0, x2
    sub x0, x0, x1
1:  ldp x3, x4, [x0, #-16]!
    stp x3, x4, [x2, #-16]!
    cmp x2, x1
    b.hi 1b
    dsb sy
    ic iallu
    dsb sy
    isb
    ldr x0, =.Lin_place
    br x0

.Lin_place:
    ldr x0, =.Lvectors
    mrs x1, CurrentEL
    cmp x1, #(2 << 2)
    b.eq 2f
    b.hi 3f
    msr vbar_el1, x0
    mov x0, #(3 << 20)          // FPEN
    msr cpacr_el1, x0
    b 4f
2:  msr vbar_el2, x0
    ldr x0, =0x80000038         // RW; take SError, IRQ and FIQ here
    msr hcr_el2, x0
    isb
    mov x0, #0x33ff             // TFP clear
    msr cptr_el2, x0
    b 4f
3:  msr vbar_el3, x0
    mov x0, #0x43e              // RW; take SError, IRQ and FIQ here
    msr scr_el3, x0
    msr cptr_el3, xzr
4:  isb
    msr fpcr, xzr

    // Exceptions switch to SP_ELx, so they never depend on the program's stack in SP_EL0.
    msr spsel, #1
    ldr x0, =__interrupt_stack_top
    mov sp, x0
    msr spsel, #0
    ldr x0, =__stack_top
    mov sp, x0

    ldr x0, =__bss_start
    ldr x1, =__bss_end
5:  stp xzr, xzr, [x0], #16
    cmp x0, x1
    b.lo 5b
    mov x29, xzr
    bl {boot}

.Lsleep:
    wfi
    b .Lsleep
.ltorg

// Four sources, each with a synchronous exception, IRQ, FIQ and SError.
.balign 2048
.global __barebench_vectors
__barebench_vectors:
.Lvectors:
.rept 4
.irp kind, 0, 1, 2, 3
.balign 128
.if \kind == 1
    b .Lirq
.else
    mov x0, #\kind
    b .Lfault
.endif
.endr
.endr

.Lfault:
    mov x1, x30
    ldr x2, =__fault_stack_top
    mov sp, x2
    bl {fault}

// Saves what a call may change. Of v8-v15 a callee keeps only the low halves, so all are saved.
.Lirq:
    str x30, [sp, #-16]!
    bl __barebench_save
    bl {irq}
    b __barebench_resume

.global __barebench_save, __barebench_resume
__barebench_save:
.irp pair, "x0, x1", "x2, x3", "x4, x5", "x6, x7", "x8, x9", "x10, x11", "x12, x13", "x14, x15", "x16, x17"
    stp \pair, [sp, #-16]!
.endr
    mrs x0, fpsr
    stp x18, x0, [sp, #-16]!
    sub sp, sp, #512
    mov x0, sp
.irp four, "v0.2d-v3.2d", "v4.2d-v7.2d", "v8.2d-v11.2d", "v12.2d-v15.2d", "v16.2d-v19.2d", "v20.2d-v23.2d", "v24.2d-v27.2d", "v28.2d-v31.2d"
    st1 {{\four}}, [x0], #64
.endr
    ret

__barebench_resume:
.irp four, "v0.2d-v3.2d", "v4.2d-v7.2d", "v8.2d-v11.2d", "v12.2d-v15.2d", "v16.2d-v19.2d", "v20.2d-v23.2d", "v24.2d-v27.2d", "v28.2d-v31.2d"
    ld1 {{\four}}, [sp], #64
.endr
    ldp x18, x0, [sp], #16
    msr fpsr, x0
.irp pair, "x16, x17", "x14, x15", "x12, x13", "x10, x11", "x8, x9", "x6, x7", "x4, x5", "x2, x3", "x0, x1"
    ldp \pair, [sp], #16
.endr
    ldr x30, [sp], #16
    eret
.ltorg
