/* Uses barebench.h rightly and wrongly. */
#include "check.h"
#include "stack.h"

static barebench_set set, other;

static void body(void *argument)
{
    (void)argument;
    NOPS(137);
}

static int64_t count(size_t index)
{
    uint64_t value;
    barebench_read(&set, index, &value);
    return (int64_t)value;
}

static void counts(void)
{
    uint64_t value;
    number("open", barebench_open(&set, " Instructions, cache-misses", BAREBENCH_EMULATED));
    barebench_measure(&set, body, NULL);
    number("measured", count(0));

    number("dead event", barebench_read(&set, 1, &value));
    number("dead event's value", value == BAREBENCH_NO_VALUE);
    number("last error", barebench_last_error());
    number("last error again", barebench_last_error());
    say("last message", barebench_last_message());
    number("past the end", barebench_read(&set, 2, &value));

    barebench_start(&set);
    barebench_stop(&set);
    number("empty window", count(0));
    barebench_reset(&set);
    number("after reset", count(0));
    for (int round = 0; round < 3; round++) {
        barebench_start(&set);
        NOPS(500);
        barebench_stop(&set);
        NOPS(200);
    }
    number("three windows", count(0));

    other = set;
    number("copy", barebench_start(&other));
    number("second set", barebench_open(&other, "instructions", 0));
    barebench_close(&other);
    number("close", barebench_close(&set));
    number("closed", barebench_start(&set));
}

static void refusals(void)
{
    number("misspelt", barebench_open(&set, "instrutions", 0));
    say("misspelt message", barebench_last_message());
    number("after misspelt", barebench_stop(&set));
    number("no spec", barebench_open(&set, NULL, 0));
    number("no set", barebench_start(NULL));
    number("not text", barebench_open(&set, "\xff", 0));
    number("too many", barebench_open(&set, "instructions,instructions,instructions,instructions,"
                                            "instructions,instructions,instructions", 0));
    barebench_close(&set);
#if __ARM_ARCH_PROFILE == 'A'
    uint64_t value;
    number("native", barebench_open(&set, "INST_RETIRED:k,cpu_cycles", 0));
    barebench_measure(&set, body, NULL);
    number("native count", count(0));
    number("native cycles", barebench_read(&set, 1, &value));
    barebench_close(&set);
#endif
}

#if !defined(__ARM_ARCH_6M__) && __riscv_xlen != 32
static void stacks(void)
{
    STACK_OF("open", barebench_open(&set, "instructions", BAREBENCH_EMULATED));
    barebench_close(&set);
    STACK_OF("a bad spec", barebench_open(&set, "instructions:bogus", BAREBENCH_EMULATED));
}
#else
/* A microcontroller has no RAM to paint so much. cost.c measures its stack. */
static void stacks(void) {}
#endif

void c_main(void)
{
    stacks();
    barebench_last_error();
    counts();
    refusals();
    barebench_last_error();
#if defined(__arm__) || defined(__x86_64__)
    compatibility();
#endif
}
