// An EGL on top of the system's, as ANGLE is. It counts references to its display, draws on its
// own account inside a call that Tilescope does not hook, and aborts at a question to GL between a
// swap and the app's next clear, where a real driver would pick its next buffer.
#include "../../../testing/kit/c/pbuffer.h"
#include <dlfcn.h>

typedef __eglMustCastToProperFunctionPointerType function;

static void *system_egl;
static int references, has_just_swapped;
static function (*look_up)(const char *);
static PFNGLDRAWARRAYSPROC draw_arrays;

#define UNDER(name) (__extension__(__typeof__(name) *) dlsym(system_egl, #name))
#define PASS(result, name, parameters, arguments) result name parameters { return UNDER(name) arguments; }

EGLDisplay eglGetDisplay(EGLNativeDisplayType native) {
    system_egl = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
    return UNDER(eglGetDisplay)(native);
}

EGLBoolean eglInitialize(EGLDisplay display, EGLint *major, EGLint *minor) {
    references++;
    look_up = UNDER(eglGetProcAddress);
    draw_arrays = (PFNGLDRAWARRAYSPROC)look_up("glDrawArrays");
    return UNDER(eglInitialize)(display, major, minor);
}

EGLBoolean eglTerminate(EGLDisplay display) {
    return --references > 0 || UNDER(eglTerminate)(display);
}

EGLBoolean eglSwapBuffers(EGLDisplay display, EGLSurface surface) {
    has_just_swapped = 1;
    return UNDER(eglSwapBuffers)(display, surface);
}

PASS(EGLBoolean, eglChooseConfig, (EGLDisplay d, const EGLint *a, EGLConfig *c, EGLint n, EGLint *found), (d, a, c, n, found))
PASS(EGLSurface, eglCreatePbufferSurface, (EGLDisplay d, EGLConfig c, const EGLint *a), (d, c, a))
PASS(EGLContext, eglCreateContext, (EGLDisplay d, EGLConfig c, EGLContext share, const EGLint *a), (d, c, share, a))
PASS(EGLBoolean, eglMakeCurrent, (EGLDisplay d, EGLSurface draw, EGLSurface read, EGLContext c), (d, draw, read, c))
PASS(EGLBoolean, eglQuerySurface, (EGLDisplay d, EGLSurface s, EGLint name, EGLint *value), (d, s, name, value))
PASS(const char *, eglQueryString, (EGLDisplay d, EGLint name), (d, name))
PASS(EGLContext, eglGetCurrentContext, (void), ())
PASS(EGLSurface, eglGetCurrentSurface, (EGLint which), (which))
PASS(EGLint, eglGetError, (void), ())

static void clear_color(GLfloat red, GLfloat green, GLfloat blue, GLfloat alpha) {
    has_just_swapped = 0;
    draw_arrays(GL_POINTS, 0, 0);
    ((PFNGLCLEARCOLORPROC)look_up("glClearColor"))(red, green, blue, alpha);
}

static void get_integer(GLenum name, GLint *value) {
    assert(!has_just_swapped);
    ((PFNGLGETINTEGERVPROC)look_up("glGetIntegerv"))(name, value);
}

function eglGetProcAddress(const char *name) {
    if (strcmp(name, "glClearColor") == 0) return (function)clear_color;
    if (strcmp(name, "glGetIntegerv") == 0) return (function)get_integer;
    return look_up(name);
}
