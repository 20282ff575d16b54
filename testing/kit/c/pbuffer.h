// A current context on a pbuffer, for the C test programs. Run with EGL_PLATFORM=surfaceless.
// EGL(name) gives each function; define it first to reach EGL some other way than by linking.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef EGL
#define EGL(name) name
#endif

enum { PBUFFER_WIDTH = 320, PBUFFER_HEIGHT = 200 };

typedef struct {
    EGLDisplay display;
    EGLSurface surface;
    EGLContext context;
} pbuffer;

static inline pbuffer pbuffer_open(EGLContext share) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT,
                             EGL_ALPHA_SIZE, 8, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, PBUFFER_WIDTH, EGL_HEIGHT, PBUFFER_HEIGHT, EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    EGLConfig config;
    EGLint count;
    pbuffer it;
    it.display = EGL(eglGetDisplay)(EGL_DEFAULT_DISPLAY);
    assert(EGL(eglInitialize)(it.display, NULL, NULL));
    assert(EGL(eglChooseConfig)(it.display, wanted, &config, 1, &count) && count == 1);
    it.surface = EGL(eglCreatePbufferSurface)(it.display, config, size);
    it.context = EGL(eglCreateContext)(it.display, config, share, version);
    assert(EGL(eglMakeCurrent)(it.display, it.surface, it.surface, it.context));
    return it;
}
