// Nests three blocks, with recording on or off at each begin and end, in all 64 ways. A mark follows
// each end. For each block that must be recorded, it prints how many marks come before its end.
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <tilescope.h>

inline void misnamed_block(void) {
    tilescope_block_begin(NULL);
    tilescope_block_end();
}
void misnamed_block(void);

static void *record_one(void *unused) {
    misnamed_block();
    return unused;
}

static void ignore(const char *message, void *user) { (void)message, (void)user; }

int main(void) {
    int marks = 0;
    assert(tilescope_start(NULL));
    for (int way = 0; way < 64; way++) {
        for (int depth = 0; depth < 3; depth++) {
            tilescope_set_recording(way >> depth & 1);
            tilescope_block_begin("block");
        }
        for (int depth = 2; depth >= 0; depth--) {
            tilescope_set_recording(way >> (3 + depth) & 1);
            tilescope_block_end();
            if (way >> depth & 1) printf("%d\n", marks);
            tilescope_set_recording(true);
            tilescope_mark("ended");
            marks++;
        }
    }
    assert(!tilescope_last_error());

    // A thread that has ended holds nothing up.
    pthread_t thread;
    tilescope_set_log(ignore, NULL);
    pthread_create(&thread, NULL, record_one, NULL);
    pthread_join(thread, NULL);
    tilescope_set_recording(false);
    tilescope_block_begin("off");
#ifdef TILESCOPE_SKIPS_
    assert(TILESCOPE_SKIPS_);
#endif
    tilescope_block_end();
}
