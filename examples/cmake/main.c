#include <barebench_marks.h>

#define TAPS 8

float samples[256 + TAPS], filtered[256], drive;
static const float taps[TAPS] = {0.02f, 0.08f, 0.16f, 0.24f, 0.24f, 0.16f, 0.08f, 0.02f};

/* `noipa` keeps it one function, with its arguments where the ABI has them. */
__attribute__((noipa)) void fir(const float *in, float *out, int length)
{
    for (int i = 0; i < length; i++) {
        float sum = 0;
        for (int tap = 0; tap < TAPS; tap++)
            sum += taps[tap] * in[i + tap];
        out[i] = sum;
    }
}

int main(void)
{
    for (int length = 16; length <= 256; length *= 4)
        fir(samples, filtered, length);

    for (int round = 0; round < 10; round++) {
        BAREBENCH_BEGIN("control");
        drive += 0.5f * (1 - filtered[round]);
        BAREBENCH_END("control");
    }
    return 0;
}
