// The benchmark's loop, as a C app would write it.

#include <tilescope.h>

void run_blocks(unsigned count) {
    for (unsigned index = 0; index < count; index++) {
        tilescope_block_begin("physics");
        tilescope_block_end();
    }
}

// As without TILESCOPE_INLINE_BLOCKS.
void call_begin(const char *name) __asm__("tilescope_block_begin");
void call_end(void) __asm__("tilescope_block_end");

void call_blocks(unsigned count) {
    for (unsigned index = 0; index < count; index++) {
        call_begin("physics");
        call_end();
    }
}
