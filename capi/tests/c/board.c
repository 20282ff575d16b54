// Records 30 blocks, with no GL. scripts/cross runs it under an emulator.
#include <assert.h>
#include <tilescope.h>

int main(void) {
    assert(tilescope_start(NULL));
    for (int count = 0; count < 30; count++) {
        tilescope_block_begin("größe");
        tilescope_block_end();
    }
    tilescope_shutdown();
    return 0;
}
