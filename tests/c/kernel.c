/* A kernel with two threads that counts in regions. Its FPU is off, and it says how much stack each call took. */
#include "check.h"
#include "stack.h"

#define EXPANDED_NOPS(count) NOPS(count)

static barebench_regions regions;
static barebench_set set;

static void write_out(const char *bytes, size_t length, void *context)
{
    (void)context;
    while (length--)
        put_char(*bytes++);
}

static void body(void *argument)
{
    (void)argument;
    NOPS(137);
}

/* Each is apart, so that the compiler gives all calls the same few instructions. */
__attribute__((noinline)) static void trap(int is_long)
{
    barebench_enter(&regions, "trap");
    EXPANDED_NOPS(WORK);
    if (is_long)
        NOPS(300);
    barebench_exit(&regions, "trap");
    NOPS(1);
}

__attribute__((noinline)) static void sleeps(void)
{
    barebench_enter(&regions, "sleeps");
    NOPS(200);
    barebench_switch_to(&regions, 1);
    barebench_enter(&regions, "sleeps");
    NOPS(1000);
    barebench_switch_to(&regions, 0);
    NOPS(300);
    barebench_exit(&regions, "sleeps");
    NOPS(1);
}

void c_main(void)
{
    uint64_t value;
    int result;
    /* Regions come first, as a kernel need never open a set. */
    STACK_OF("a bad spec", barebench_regions_open(&regions, "instructons", FLAGS));
    STACK_OF("open", result = barebench_open(&set, "cycles,instructions", FLAGS));
    number("open", result);
    barebench_measure(&set, body, NULL);
    barebench_read(&set, 1, &value);
    number("measured", (int64_t)value);
    barebench_close(&set);

    trap(0);
    STACK_OF("opening regions", result = barebench_regions_open(&regions, "instructions", FLAGS));
    number("regions", result);
    number("again", barebench_regions_open(&regions, "instructions", FLAGS));
    STACK_OF("a region", trap(0));
    trap(1);
    trap(0);
    sleeps();
#ifdef UNMATCHED
    barebench_exit(&regions, "trap");
#endif
    STACK_OF("closing regions", result = barebench_regions_close(&regions));
    number("closed", result);
    STACK_OF("the report", barebench_regions_report(&regions, write_out, NULL));
}
