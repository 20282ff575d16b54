// Knows nothing of EGL, and loads a plugin that links it.
#include <assert.h>
#include <dlfcn.h>

int main(int count, char **arguments) {
    assert(count == 3);
    int (*present)(const char *);
    *(void **)&present = dlsym(dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL), "present");
    return present(arguments[2]);
}
