// An allocator that finds the real one by dlsym, and so cannot be called while it looks.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>

extern void *__libc_malloc(size_t);
static int is_looking;

void *malloc(size_t bytes) {
    if (is_looking) abort();
    return __libc_malloc(bytes);
}

int main(void) {
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen("libc.so.6", RTLD_NOW), dlopen("libEGL.so.1", RTLD_LAZY)};
    is_looking = 1;
    for (int index = 0; index < 4; index++) assert(dlsym(handles[index], "glob") && !dlerror());
    is_looking = 0;
    return 0;
}
