// Desktop GL: frames with two draws between glBegin and glEnd, and then many quick ones.
#include <EGL/egl.h>
#include <GL/gl.h>
#include <assert.h>
#include <stddef.h>

int main(void) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, 64, EGL_HEIGHT, 64, EGL_NONE};
    static const float outside[] = {5, 5};
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLConfig config;
    EGLint count;
    assert(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API));
    assert(eglChooseConfig(display, wanted, &config, 1, &count));
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    assert(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL)));
    glVertexPointer(2, GL_FLOAT, 0, outside);
    glEnableClientState(GL_VERTEX_ARRAY);
    for (int frame = 0; frame < 40; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        for (int pair = 0; pair < 2; pair++) {
            glBegin(GL_POINTS);
            glVertex2f(0, 0);
            glEnd();
        }
        for (int draw = 0; draw < 500; draw++) glDrawArrays(GL_POINTS, 0, 1);
        assert(eglSwapBuffers(display, surface));
    }
    return 0;
}
