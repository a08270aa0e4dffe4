#include <assert.h>

struct flags { unsigned low : 3; signed high : 4; };

int main(void) {
    volatile unsigned nine = 9;
    struct flags flags = { .low = nine, .high = -3 };
    assert(flags.low == 1);
    assert(flags.high == -3);
    return 0;
}
