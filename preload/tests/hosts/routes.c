// Presents 20 frames of one draw each. The argument says how it finds the swap. Built with
// -DDYNAMIC it links no EGL, and with -DPLUGIN it is a library for plugin_host.c.
#ifdef DYNAMIC
#define EGL(name) (__extension__(__typeof__(name) *) dlsym(library, #name))
#define _GNU_SOURCE
#include <dlfcn.h>
static void *library;
#endif
#include "../../../testing/kit/c/pbuffer.h"
#include <dlfcn.h>

int present(const char *route) {
#ifdef DYNAMIC
    library = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
#endif
    pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
    PFNGLDRAWARRAYSPROC draw = (PFNGLDRAWARRAYSPROC)EGL(eglGetProcAddress)("glDrawArrays");
    PFNEGLSWAPBUFFERSPROC swap = EGL(eglSwapBuffers);
    PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC swap_with_damage = NULL;
    if (strcmp(route, "default") == 0) {
        *(void **)&swap = dlsym(RTLD_DEFAULT, "eglSwapBuffers");
    } else if (strstr(route, "Damage")) {
        swap_with_damage = (PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC)EGL(eglGetProcAddress)(route);
    } else if (strcmp(route, "direct") != 0) {
        swap = (PFNEGLSWAPBUFFERSPROC)EGL(eglGetProcAddress)(route);
    }
    const EGLint damage[] = {300, 0, 5, 5};
    for (int frame = 0; frame < 20; frame++) {
        draw(GL_POINTS, 0, 1);
        assert(swap_with_damage ? swap_with_damage(it.display, it.surface, damage, 1) : swap(it.display, it.surface));
        assert(EGL(eglGetError)() == EGL_SUCCESS);
    }
    return 0;
}

#ifndef PLUGIN
int main(int count, char **arguments) {
    assert(count == 2);
    return present(arguments[1]);
}
#endif
