// A tool that is only reached through dlsym, as frame limiters are. It prints each swap.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static unsigned (*real_swap)(void *, void *);

static unsigned swap(void *display, void *surface) {
    puts("swap");
    return real_swap(display, surface);
}

void *dlsym(void *handle, const char *name) {
    void *(*next)(void *, const char *);
    *(void **)&next = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    void *found = next(handle, name);
    if (!found || strcmp(name, "eglSwapBuffers") != 0) return found;
    *(void **)&real_swap = found;
    return __extension__(void *) swap;
}
