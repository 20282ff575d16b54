// Preloaded into an app, this waits WAIT_MS after each swap, as for a GPU with a steady clock. It
// then makes the frame SLOWER_PCT percent longer, by spinning.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

unsigned eglSwapBuffers(void *display, void *surface) {
    static unsigned (*swap)(void *, void *);
    static double share, start_s;
    static struct timespec wait;
    if (!swap) {
        *(void **)&swap = dlsym(RTLD_NEXT, "eglSwapBuffers");
        share = atof(getenv("SLOWER_PCT")) / 100;
        wait.tv_nsec = atof(getenv("WAIT_MS")) * 1e6;
    }
    unsigned result = swap(display, surface);
    if (wait.tv_nsec) nanosleep(&wait, NULL);
    double end_s = now_s(), until_s = end_s + (start_s ? share * (end_s - start_s) : 0);
    while ((start_s = now_s()) < until_s) {}
    return result;
}
