// An app that is kind to tilers, for drivers on drm-shim. It writes a line before each frame, and
// each of the driver's complaints. With an argument, it goes on until an overlay has painted twice.
#include <EGL/egl.h>
#include <GLES2/gl2.h>
#include <GLES2/gl2ext.h>
#include <assert.h>
#include <stdio.h>
#include <time.h>

enum { WIDTH = 800, HEIGHT = 480, LAST_FRAMES = 10 };

static void complain(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                     const char *text, const void *data) {
    (void)source, (void)id, (void)severity, (void)length, (void)data;
    if (type != GL_DEBUG_TYPE_OTHER_KHR) fprintf(stderr, "@@complaint %s\n", text);
}

static void attach(GLuint program, GLenum stage, const char *source) {
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static void prepare(void) {
    const float corners[] = {-1, -1, 1, -1, 0, 1};
    GLuint program = glCreateProgram(), buffer;
    attach(program, GL_VERTEX_SHADER, "attribute vec4 corner; void main() { gl_Position = corner; }");
    attach(program, GL_FRAGMENT_SHADER, "void main() { gl_FragColor = vec4(0.5); }");
    glLinkProgram(program);
    glUseProgram(program);
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof corners, corners, GL_STATIC_DRAW);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    glEnable(GL_DEPTH_TEST);
}

int main(int count, char **arguments) {
    (void)arguments;
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT,
                             EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 24, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, WIDTH, EGL_HEIGHT, HEIGHT, EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLConfig config;
    EGLint configs;
    assert(eglInitialize(display, NULL, NULL));
    assert(eglChooseConfig(display, wanted, &config, 1, &configs) && configs == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    assert(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, version)));
    ((PFNGLDEBUGMESSAGECALLBACKKHRPROC)eglGetProcAddress("glDebugMessageCallbackKHR"))(complain, NULL);
    ((PFNGLDEBUGMESSAGECONTROLKHRPROC)eglGetProcAddress("glDebugMessageControlKHR"))(
        GL_DONT_CARE, GL_DONT_CARE, GL_DONT_CARE, 0, NULL, GL_TRUE);
    glEnable(GL_DEBUG_OUTPUT_KHR);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS_KHR);
    PFNGLDISCARDFRAMEBUFFEREXTPROC discard =
        (PFNGLDISCARDFRAMEBUFFEREXTPROC)eglGetProcAddress("glDiscardFramebufferEXT");
    fprintf(stderr, "@@renderer %s\n", glGetString(GL_RENDERER));
    prepare();

    // The app has no framebuffer, and the overlay's two are bound in turn.
    for (int left = LAST_FRAMES; left > 0; left -= count == 1 || (glIsFramebuffer(1) && glIsFramebuffer(2))) {
        fprintf(stderr, "@@frame\n");
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        discard(GL_FRAMEBUFFER, 2, (const GLenum[]){GL_DEPTH_EXT, GL_STENCIL_EXT});
        eglSwapBuffers(display, surface);
        // Swapping a pbuffer submits nothing.
        glFlush();
        fflush(stdout);
        assert(glGetError() == GL_NO_ERROR);
        nanosleep(&(struct timespec){0, 50000000}, NULL);
    }
    return 0;
}
