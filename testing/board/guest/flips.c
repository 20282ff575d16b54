// Preloaded, it appends the framebuffer of each page flip to /run/flips.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

int drmModePageFlip(int device, uint32_t crtc, uint32_t framebuffer, uint32_t flags, void *data) {
    int (*real)(int, uint32_t, uint32_t, uint32_t, void *);
    *(void **)&real = dlsym(dlopen("libdrm.so.2", RTLD_LAZY), "drmModePageFlip");
    FILE *log = fopen("/run/flips", "a");
    fprintf(log, "flip %u\n", framebuffer);
    fclose(log);
    return real(device, crtc, framebuffer, flags, data);
}
