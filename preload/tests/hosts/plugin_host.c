// Knows nothing of EGL, and loads a plugin that links it. A third argument can say "lazy" and "deep".
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <string.h>

int main(int count, char **arguments) {
    assert(count >= 3);
    const char *how = count > 3 ? arguments[3] : "";
    int flags = (strstr(how, "lazy") ? RTLD_LAZY : RTLD_NOW) | (strstr(how, "deep") ? RTLD_DEEPBIND : 0);
    int (*present)(const char *);
    *(void **)&present = dlsym(dlopen(arguments[1], flags), "present");
    return present(arguments[2]);
}
