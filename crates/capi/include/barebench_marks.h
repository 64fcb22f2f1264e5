/* Marks that name a span of code, for `barebench measure`, `profile --elf` and `leaks --elf`.
 *
 *     BAREBENCH_BEGIN("filter");
 *     ...
 *     BAREBENCH_END("filter");
 *
 * They work in C, in C++ and in assembly that goes through the preprocessor, with GCC and Clang. A mark is
 * no instruction, needs no library, and takes no room in the flash: it is an address in a section that is
 * not loaded. The compiler moves no access to memory across a mark. It may move arithmetic on registers.
 */
#ifndef BAREBENCH_MARKS_H
#define BAREBENCH_MARKS_H

#ifdef __ASSEMBLER__

.macro barebench_mark is_end, name
.Lbarebench_mark_\@:
    .pushsection .debug_barebench, "", %progbits
    .dc.a .Lbarebench_mark_\@
    .byte \is_end
    .asciz "\name"
    .popsection
.endm

#define BAREBENCH_BEGIN(name) barebench_mark 0, name
#define BAREBENCH_END(name) barebench_mark 1, name

#else

#define BAREBENCH_MARK(is_end, name)                                      \
    __asm__ __volatile__(".Lbarebench_mark_%=:\n"                         \
                         ".pushsection .debug_barebench, \"\", %%progbits\n" \
                         ".dc.a .Lbarebench_mark_%=\n"                    \
                         ".byte " #is_end "\n"                            \
                         ".asciz " #name "\n"                             \
                         ".popsection"                                    \
                         :                                                \
                         :                                                \
                         : "memory")

/* `name` is a string literal. A `%` in it must be written twice. */
#define BAREBENCH_BEGIN(name) BAREBENCH_MARK(0, name)
#define BAREBENCH_END(name) BAREBENCH_MARK(1, name)

#endif

#endif
