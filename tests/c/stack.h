/* Measures the stack that a call takes, by painting what lies below the stack pointer. */
#define PAINT 0xa5
#define PAINTED 32768

#if defined(__riscv)
#define READ_STACK_POINTER "mv %0, sp"
#elif defined(__x86_64__)
#define READ_STACK_POINTER "mov %%rsp, %0"
#elif defined(__s390x__)
#define READ_STACK_POINTER "lgr %0, %%r15"
#else
#define READ_STACK_POINTER "mov %0, sp"
#endif

#define STACK_OF(name, call)                                                 \
    do {                                                                     \
        volatile char *top, *at;                                             \
        __asm__ __volatile__(READ_STACK_POINTER : "=r"(top));                \
        for (at = top - PAINTED; at < top; at++)                             \
            *at = (char)PAINT;                                               \
        call;                                                                \
        for (at = top - PAINTED; *at == (char)PAINT && at < top; at++) {     \
        }                                                                    \
        number("stack of " name, top - at);                                  \
    } while (0)
