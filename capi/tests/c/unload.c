#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char **arguments) {
    assert(count == 2);
    void *library = dlopen(arguments[1], RTLD_NOW);
    bool (*start)(const void *);
    *(void **)&start = dlsym(library, "tilescope_start");
    assert(start(NULL));
    dlclose(library);
    usleep(300 * 1000);
    puts("survived");
    return 0;
}
