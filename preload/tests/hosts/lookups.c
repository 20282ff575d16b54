// Prints what symbol look-ups give in a process with no EGL. That must not depend on Tilescope.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW), dlopen("libresolv.so.2", RTLD_NOW)};
    const char *names[] = {"puts", "__b64_ntop", "no_such_symbol", "glob", "glDrawArrays", "eglSwapBuffers"};
    for (int handle = 0; handle < 4; handle++) {
        // RTLD_NEXT is never intercepted, so from the program it finds any preloaded library's own.
        for (int name = 0; name < (handles[handle] == RTLD_NEXT ? 4 : 6); name++) {
            void *symbol = dlsym(handles[handle], names[name]);
            const char *error = dlerror();
            Dl_info info = {0};
            dladdr(symbol, &info);
            printf("%d %s: %s, %s\n", handle, names[name], symbol ? info.dli_fname : "none",
                   !error ? "no error" : name < 4 ? error : "an error");
        }
    }
    return 0;
}
