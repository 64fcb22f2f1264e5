// The target links as PIE, which allows no 32-bit absolute address. So addresses are written as
// distances from _start, and the image applies its own relocations before any Rust code runs.
.set LOAD, 0x2000000

// QEMU finds the entry in this PVH note.
.section .note.boot, "a", @note
    .long 4, 8, 18
    .asciz "Xen"
    .quad LOAD

// Both PVH and Multiboot2 enter in 32-bit protected mode, with paging off.
.section .text.boot, "ax"
.code32
.global _start
_start:
.Lbase:
    jmp .Lprotected

.balign 8
.Lmultiboot:
    .long 0xe85250d6, 0, .Lmultiboot_end - .Lmultiboot
    .long 0x100000000 - 0xe85250d6 - (.Lmultiboot_end - .Lmultiboot)
    // Load the whole file here, and keep everything up to the stack's top free.
    .short 2, 0
    .long 24, .Lmultiboot - .Lbase + LOAD, LOAD, 0, __heap_start - .Lbase + LOAD
    // Enter at the first byte.
    .short 3, 0
    .long 12, LOAD, 0
    // A frame buffer is welcome, in any size.
    .short 5, 1
    .long 20, 0, 0, 32, 0
    .short 0, 0
    .long 8
.Lmultiboot_end:

.Lprotected:
    cli
    cld
    mov %eax, %ebp
    mov $(__bss_start - .Lbase + LOAD), %edi
    mov $(__bss_end - .Lbase + LOAD), %ecx
    sub %edi, %ecx
    shr $2, %ecx
    xor %eax, %eax
    rep stosl

    // Map the first 4 GiB, where the loader's tables lie, until Rust builds the real map.
    mov $(.Lboot_tables - .Lbase + LOAD), %edi
    lea 0x1003(%edi), %eax
    mov %eax, (%edi)
.irp n, 0, 1, 2, 3
    add $0x1000, %eax
    mov %eax, 0x1000 + 8 * \n(%edi)
.endr
    mov $0x83, %eax
    xor %ecx, %ecx
1:  mov %eax, 0x2000(%edi, %ecx, 8)
    add $0x200000, %eax
    inc %ecx
    cmp $2048, %ecx
    jb 1b
    mov %edi, %cr3

    mov $0x620, %eax                // PAE, OSFXSR, OSXMMEXCPT
    mov %eax, %cr4
    mov $0xc0000080, %ecx           // EFER
    rdmsr
    or $0x100, %eax                 // LME
    wrmsr
    mov $0x80010033, %eax           // paging, caches and the FPU on
    mov %eax, %cr0
    lgdt .Lgdt_pointer - .Lbase + LOAD
    ljmp $8, $(.Llong - .Lbase + LOAD)

.code64
.Llong:
    xor %eax, %eax
.irp segment, ds, es, ss, fs, gs
    mov %eax, %\segment
.endr
    lea __stack_top(%rip), %rsp
    fninit

    // The image runs where it was linked, so each relocation's value is its addend.
    lea __relocations_start(%rip), %rsi
    lea __relocations_end(%rip), %rcx
    jmp 3f
2:  mov (%rsi), %rdi
    mov 16(%rsi), %rax
    mov %rax, (%rdi)
    add $24, %rsi
3:  cmp %rcx, %rsi
    jb 2b

    mov %ebp, %edi
    mov %ebx, %esi

    // Turn on AVX and AVX-512 where the CPU has them, as Rust code may be compiled to use them.
    xor %eax, %eax
    cpuid
    cmp $0xd, %eax
    jb 5f
    mov $1, %eax
    cpuid
    bt $26, %ecx                    // XSAVE
    jnc 5f
    bt $31, %ecx                    // a hypervisor
    jnc 4f
    // QEMU 7.2 hangs on OSXSAVE where a model has no extension of XSAVE, such as Opteron_G4.
    mov $0xd, %eax
    mov $1, %ecx
    cpuid
    test %eax, %eax
    jz 5f
4:  mov %cr4, %rax
    bts $18, %rax                   // OSXSAVE
    mov %rax, %cr4
    mov $0xd, %eax
    xor %ecx, %ecx
    cpuid
    and $0xe7, %eax                 // from x87 to AVX-512
    xor %edx, %edx
    xor %ecx, %ecx
    xsetbv

5:  xor %ebp, %ebp
    call {boot}

.balign 8
.Lgdt:
    .quad 0, 0x00af9b000000ffff
.Lgdt_pointer:
    .short 15
    .long .Lgdt - .Lbase + LOAD

.section .bss.boot_tables, "aw", @nobits
.balign 4096
.global __barebench_boot_tables
__barebench_boot_tables:
.Lboot_tables:
    .skip 6 * 4096
.text
