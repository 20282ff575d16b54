// Stands in for the rest of the injected library: every look-up goes to the real dlsym.
#define _GNU_SOURCE
#include <dlfcn.h>

// Hidden, as Rust's is. The call overwrites the registers that held the app's arguments.
__attribute__((visibility("hidden"))) void *choose_dlsym(void) {
    return dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
}
