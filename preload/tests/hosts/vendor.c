// A vendor's driver, over the system's. It exports an extension's function, and as EGL 1.4 allows,
// its eglGetProcAddress knows no core name. Built with -DAPP, this is an app that links it.
#include "../../../testing/kit/c/pbuffer.h"
#include <dlfcn.h>

void glDrawArraysInstancedEXT(GLenum mode, GLint first, GLsizei count, GLsizei copies);

#ifdef APP
int main(void) {
    pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
    GLubyte pixel[4];
    int frames = 0;
    assert(!eglGetProcAddress("glClear") && !eglGetProcAddress("eglSwapBuffers"));
    do {
        usleep(2000);
        glClearColor(1, 1, 1, 1);
        glClear(GL_COLOR_BUFFER_BIT);
        glDrawArraysInstancedEXT(GL_POINTS, 0, 1, 1);
        frames += eglSwapBuffers(it.display, it.surface);
        glReadPixels(8, PBUFFER_HEIGHT - 16, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    } while (pixel[0] > 128);
    printf("%d\n", frames);
    return 0;
}
#else
void glDrawArraysInstancedEXT(GLenum mode, GLint first, GLsizei count, GLsizei copies) {
    (void)mode, (void)first, (void)count, (void)copies;
}

EGLSurface eglGetCurrentSurface(EGLint which) {
    return (__extension__(PFNEGLGETCURRENTSURFACEPROC) dlsym(RTLD_NEXT, "eglGetCurrentSurface"))(which);
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char *name) {
    (void)name;
    return NULL;
}
#endif
