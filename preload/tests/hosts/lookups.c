// Prints what symbol look-ups give in a process with no EGL. That must not depend on Tilescope.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW), dlopen("libresolv.so.2", RTLD_NOW)};
    const char *names[] = {"puts", "__b64_ntop", "no_such_symbol", "glob", "glMapBufferOES", "glDrawArrays", "eglSwapBuffers"};
    for (int handle = 0; handle < 4; handle++) {
        for (int name = 0; name < 7; name++) {
            void *symbol = dlsym(handles[handle], names[name]);
            const char *error = dlerror();
            Dl_info info = {0};
            dladdr(symbol, &info);
            printf("%d %s: %s, %s\n", handle, names[name], symbol ? info.dli_fname : "none",
                   !error ? "no error" : name < 5 ? error : "an error");
        }
    }
    return 0;
}
