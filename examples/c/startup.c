#include <stdint.h>

extern uint32_t data_in_flash[], data_start[], data_end[], bss_end[], stack_top[];
int main(void);

static void halt(void)
{
    for (;;) {
    }
}

void reset(void)
{
#ifdef __ARM_FP
    /* The FPU is off after a reset, and its first instruction would fault. */
    volatile uint32_t *const cpacr = (uint32_t *)0xe000ed88;
    *cpacr |= 0xf << 20;
    __asm__ volatile("dsb; isb" ::: "memory");
#endif
    const uint32_t *from = data_in_flash;
    for (volatile uint32_t *to = data_start; to < bss_end; to++)
        *to = to < data_end ? *from++ : 0;
    main();
    halt();
}

/* The stack, then the handlers of a reset, an NMI and a hard fault. */
__attribute__((section(".vectors"))) const void *const vectors[] = {stack_top, reset, halt, halt};
