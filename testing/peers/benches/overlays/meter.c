// Preloaded in front of an overlay, this measures an app's frames and then ends it.
//
// METER="WARM_UP_SECONDS FRAMES FPS" says what to measure; an FPS of 0 leaves the app unpaced. It
// prints the process's CPU time and resident memory, then each frame's CPU and wall time.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS 1000000000LL
// The last frames are kept, so that a long run takes no more memory than a short one.
#define KEPT_FRAMES 4096

static long long read_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static long resident_bytes(void) {
    long size = 0, pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%ld %ld", &size, &pages) != 2) abort();
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

unsigned eglSwapBuffers(void *display, void *surface) {
    static unsigned (*next_swap)(void *, void *);
    static long long warm_ns, wake_ns, start_cpu_ns, start_ns, process_start_ns;
    static long long cpu_ns[KEPT_FRAMES], wall_ns[KEPT_FRAMES];
    static long frames, fps, done = -1;
    if (!next_swap) {
        long warm_up_s;
        if (sscanf(getenv("METER"), "%ld %ld %ld", &warm_up_s, &frames, &fps) != 3) abort();
        *(void **)&next_swap = dlsym(RTLD_NEXT, "eglSwapBuffers");
        wake_ns = read_ns(CLOCK_MONOTONIC);
        warm_ns = wake_ns + warm_up_s * SECOND_NS;
    }
    unsigned result = next_swap(display, surface);

    long long now_cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = read_ns(CLOCK_MONOTONIC);
    if (done >= 0) {
        cpu_ns[done % KEPT_FRAMES] = now_cpu_ns - start_cpu_ns;
        wall_ns[done++ % KEPT_FRAMES] = now_ns - start_ns;
    } else if (now_ns >= warm_ns) {
        process_start_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID);
        done = 0;
    }
    if (done == frames) {
        printf("meter %lld %ld\n", read_ns(CLOCK_PROCESS_CPUTIME_ID) - process_start_ns, resident_bytes());
        for (long index = 0; index < frames && index < KEPT_FRAMES; index++) {
            printf("meter %lld %lld\n", cpu_ns[index], wall_ns[index]);
        }
        fflush(stdout);
        _exit(0);
    }
    if (fps > 0) {
        wake_ns = (wake_ns + SECOND_NS / fps > now_ns ? wake_ns + SECOND_NS / fps : now_ns);
        struct timespec wake = {wake_ns / SECOND_NS, wake_ns % SECOND_NS};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
    }
    start_cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    start_ns = read_ns(CLOCK_MONOTONIC);
    return result;
}
