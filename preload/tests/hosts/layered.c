// Draws once a frame through the EGL that its argument names, and prints how many frames it made.
#define EGL(name) (__extension__(__typeof__(name) *) dlsym(library, #name))
#define GL(name) ((__typeof__(name) *)EGL(eglGetProcAddress)(#name))
#define _GNU_SOURCE
#include <dlfcn.h>
static void *library;
#include "../../../testing/kit/c/pbuffer.h"

static int frames;

static void until_hud(pbuffer it) {
    GLubyte pixel[4];
    do {
        usleep(2000);
        GL(glClearColor)(1, 1, 1, 1);
        GL(glClear)(GL_COLOR_BUFFER_BIT);
        GL(glDrawArrays)(GL_POINTS, 0, 1);
        assert(EGL(eglSwapBuffers)(it.display, it.surface));
        frames++;
        // A read-back picks the next buffer too, so questions may come with it. This tells the layer.
        GL(glClearColor)(1, 1, 1, 1);
        GL(glReadPixels)(8, PBUFFER_HEIGHT - 16, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    } while (pixel[0] > 128);
}

int main(int count, char **arguments) {
    assert(count == 2);
    // As when a toolkit has loaded it first.
    assert(dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL));
    library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
    until_hud(it);
    // A library of the app's takes a reference to the display, and drops it.
    assert(EGL(eglInitialize)(it.display, NULL, NULL) && EGL(eglTerminate)(it.display));
    assert(EGL(eglGetError)() == EGL_SUCCESS);
    assert(EGL(eglMakeCurrent)(it.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT));
    assert(EGL(eglMakeCurrent)(it.display, it.surface, it.surface, it.context));
    for (int round = 0; round < 100; round++) until_hud(it);
    printf("%d\n", frames);
    return 0;
}
