// frames TILER_US RENDERER_US PER_SECOND COUNT: gives the timer GPU frames at a steady rate.
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>

#include "../timer-gpu/timer_gpu.h"

int main(int count, char **arguments) {
    assert(count == 5);
    struct timer_gpu_frame frame = {{atoi(arguments[1]), atoi(arguments[2])}};
    const long period_ns = 1000000000 / atoi(arguments[3]);
    const int gpu = open("/dev/dri/renderD128", O_RDWR);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int left = atoi(arguments[4]); left > 0; left--) {
        assert(ioctl(gpu, TIMER_GPU_FRAME, &frame) == 0);
        due.tv_nsec += period_ns;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    return 0;
}
