// The benchmark's loop, as a C app would write it.

#include <tilescope.h>

void run_blocks(unsigned count) {
    for (unsigned index = 0; index < count; index++) {
        tilescope_block_begin("physics");
        tilescope_block_end();
    }
}
