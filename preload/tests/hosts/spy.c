// A second preloaded tool. It prints each swap that passes through it, with its damage, builds its
// swap with damage on the plain one, and claims that buffers are two frames old.
#include "../../../testing/kit/c/pbuffer.h"
#include <dlfcn.h>

#define NEXT(name) (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))

EGLBoolean eglSwapBuffers(EGLDisplay display, EGLSurface surface) {
    puts("swap");
    return NEXT(eglSwapBuffers)(display, surface);
}

static EGLBoolean print_damage(EGLDisplay display, EGLSurface surface, const EGLint *rects, EGLint count) {
    (void)display, (void)surface;
    printf("damage");
    for (int index = 0; index < 4 * count; index++) printf(" %d", rects[index]);
    puts("");
    return EGL_TRUE;
}

static EGLBoolean swap_with_damage(EGLDisplay display, EGLSurface surface, const EGLint *rects, EGLint count) {
    return print_damage(display, surface, rects, count) && eglSwapBuffers(display, surface);
}

EGLBoolean eglQuerySurface(EGLDisplay display, EGLSurface surface, EGLint attribute, EGLint *value) {
    if (attribute != EGL_BUFFER_AGE_EXT) return NEXT(eglQuerySurface)(display, surface, attribute, value);
    *value = 2;
    return EGL_TRUE;
}

typedef __eglMustCastToProperFunctionPointerType function;

function eglGetProcAddress(const char *name) {
    if (strstr(name, "WithDamage")) return (function)swap_with_damage;
    if (strstr(name, "SetDamageRegion")) return (function)print_damage;
    return NEXT(eglGetProcAddress)(name);
}
