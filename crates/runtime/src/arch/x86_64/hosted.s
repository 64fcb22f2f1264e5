// What `core` expects of a C library when it is compiled for Linux. Each is weak, so that a
// benchmark can bring its own. They move 16 bytes at a time, as an emulator counts each round of a
// `rep` instruction.
.macro function name
    .section .text.\name, "ax"
    .weak \name
    .type \name, @function
    \name:
.endm

function memmove
    mov %rdi, %rax
    sub %rsi, %rax
    cmp %rdx, %rax
    jae memcpy
    mov %rdi, %rax
    jmp 2f
1:  sub $16, %rdx
    movups (%rsi, %rdx), %xmm0
    movups %xmm0, (%rdi, %rdx)
2:  cmp $16, %rdx
    jae 1b
    jmp 4f
3:  movzbl (%rsi, %rdx), %ecx
    mov %cl, (%rdi, %rdx)
4:  sub $1, %rdx
    jae 3b
    ret
.size memmove, . - memmove

// memcpy copies upwards, so memmove uses it wherever that is safe.
function memcpy
    mov %rdi, %rax
    jmp 2f
1:  movups (%rsi), %xmm0
    movups %xmm0, (%rdi)
    add $16, %rsi
    add $16, %rdi
2:  sub $16, %rdx
    jae 1b
    add $16, %rdx
    jz 4f
3:  movzbl (%rsi), %ecx
    mov %cl, (%rdi)
    inc %rsi
    inc %rdi
    dec %rdx
    jnz 3b
4:  ret
.size memcpy, . - memcpy

function memset
    mov %rdi, %rax
    movzbl %sil, %ecx
    imul $0x01010101, %ecx
    movd %ecx, %xmm0
    pshufd $0, %xmm0, %xmm0
    jmp 2f
1:  sub $16, %rdx
    movups %xmm0, (%rdi, %rdx)
2:  cmp $16, %rdx
    jae 1b
    jmp 4f
3:  mov %cl, (%rdi, %rdx)
4:  sub $1, %rdx
    jae 3b
    ret
.size memset, . - memset

function bcmp
    jmp memcmp
.size bcmp, . - bcmp

function memcmp
    xor %ecx, %ecx
    xor %eax, %eax
    jmp 2f
1:  movzbl (%rdi, %rcx), %eax
    movzbl (%rsi, %rcx), %r8d
    sub %r8d, %eax
    jnz 3f
    inc %rcx
2:  cmp %rdx, %rcx
    jb 1b
3:  ret
.size memcmp, . - memcmp

function strlen
    mov $-1, %rax
1:  inc %rax
    cmpb $0, (%rdi, %rax)
    jne 1b
    ret
.size strlen, . - strlen

// Nothing unwinds, but `core`'s own code names these two symbols.
function rust_eh_personality
    ud2
function _Unwind_Resume
    ud2
.text
