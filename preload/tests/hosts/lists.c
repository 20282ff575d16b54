// Desktop GL: a frame that draws, one that only compiles a draw, and one that does both.
#include <EGL/egl.h>
#include <GL/gl.h>
#include <assert.h>
#include <stdio.h>

int main(void) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, 64, EGL_HEIGHT, 64, EGL_NONE};
    const GLenum modes[] = {0, GL_COMPILE, GL_COMPILE_AND_EXECUTE};
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLConfig config;
    EGLint count;
    assert(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API));
    assert(eglChooseConfig(display, wanted, &config, 1, &count));
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    assert(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL)));
    for (int frame = 0; frame < 3; frame++) {
        if (modes[frame]) glNewList(1, modes[frame]);
        glRectf(0, 0, 1, 1);
        if (modes[frame]) glEndList();
        assert(eglSwapBuffers(display, surface) && glGetError() == GL_NO_ERROR);
    }
    puts("3");
    return 0;
}
