// Exits at a moment that the seed picks, from a thread that it picks, while workers record.
#include "../../../testing/kit/c/pbuffer.h"
#include <pthread.h>
#include <sys/wait.h>
#include <tilescope.h>

static void *record(void *exit_after_us) {
    for (long waited_us = 0;; waited_us += 200) {
        for (int count = 0; count < 100; count++) {
            tilescope_block_begin("work");
            tilescope_counter("count", count, NULL);
            tilescope_block_end();
        }
        tilescope_mark("rest");
        usleep(200);
        if (exit_after_us && waited_us >= *(long *)exit_after_us) exit(0);
    }
    return NULL;
}

static void *load(const char *name) {
    return __extension__(void *) eglGetProcAddress(name);
}

int main(int count, char **arguments) {
    assert(count == 2);
    int seed = atoi(arguments[1]);
    srand((unsigned)seed);
    static long delay_us;
    delay_us = rand() % 20000;
    assert(tilescope_start(NULL));
    pthread_t thread;
    for (int worker = 0; worker < 3; worker++) pthread_create(&thread, NULL, record, NULL);

    switch (seed % 4) {
    case 0: // From another thread.
        pthread_create(&thread, NULL, record, &delay_us);
        pthread_join(thread, NULL);
        break;
    case 1: { // After a forked child has recorded and exited.
        usleep((useconds_t)delay_us);
        int status;
        if (fork() == 0) record(&delay_us);
        assert(wait(&status) > 0 && status == 0);
        break;
    }
    case 2: { // While the overlay is drawing.
        pbuffer_open(EGL_NO_CONTEXT);
        tilescope_overlay *overlay = tilescope_overlay_new(load);
        tilescope_target target = {sizeof target, PBUFFER_WIDTH, PBUFFER_HEIGHT, 0, 0};
        for (long frame = 0; frame < delay_us / 200; frame++) {
            tilescope_overlay_begin_frame(overlay, NULL);
            tilescope_overlay_draw(overlay, &target);
            glFinish();
            usleep(500);
        }
        break;
    }
    default:
        usleep((useconds_t)delay_us);
    }
    return 0;
}
