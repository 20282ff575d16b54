// programs MODE [FRAMES]: four programs, of which `water` is by far the dearest. It draws FRAMES
// frames, or else a few after its input ends, and prints their number and a sum of its pixels.
//   flat, paced   as fast as it can, or at 60 FPS like the next two
//   keeping       `water` also adds to a texture, and `rock` feeds a query and `fog` a read-back
//   copying       `grass` fills a texture, and every third frame copies that to another;
//                 `sand` fills an uncleared one, but discards all pixels except one
//   saving        prints the milliseconds that leaving `water` out saves
#define _POSIX_C_SOURCE 200809L
#include <EGL/egl.h>
#include <GLES3/gl32.h>
#include <assert.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIDE = 320, ROCK = 0, WATER, FOG, GRASS, SAND, PROGRAMS };
static GLuint programs[PROGRAMS], framebuffers[3], query;
static unsigned sum, messages;

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void attach(GLuint program, GLenum stage, const char *source) {
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static void hear(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *data) {
    (void)source, (void)type, (void)id, (void)severity, (void)length, (void)text;
    assert(data == &messages);
    messages++;
}

static void prepare(void) {
    const char *labels[] = {"rock", "water", "fog", "grass", "sand"};
    const int rounds[] = {1, 32, 2, 1, 1};
    glDebugMessageCallback(hear, &messages);
    glEnable(GL_DEBUG_OUTPUT);
    for (int index = 0; index < PROGRAMS; index++) {
        char source[400];
        snprintf(source, sizeof source,
                 "precision highp float; uniform float time; void main() { vec2 p = gl_FragCoord.xy * 0.01;"
                 "for (int i = 0; i < %d; i++) p += sin(p.yx + time); gl_FragColor = vec4(fract(p), 0.%d, 0.3); %s }",
                 rounds[index], index, index == SAND ? "if (abs(gl_FragCoord.x + 32.0 * floor(gl_FragCoord.y) - time * 10.0) > 0.6) discard;" : "");
        GLuint program = programs[index] = glCreateProgram();
        attach(program, GL_VERTEX_SHADER, "attribute vec2 corner; void main() { gl_Position = vec4(corner, 0.0, 1.0); }");
        attach(program, GL_FRAGMENT_SHADER, source);
        glLinkProgram(program);
        glObjectLabel(GL_PROGRAM, program, -1, labels[index]);
    }
    glGenFramebuffers(3, framebuffers);
    for (int index = 0; index < 3; index++) {
        GLuint texture;
        glGenTextures(1, &texture);
        glBindTexture(GL_TEXTURE_2D, texture);
        glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 32, 32);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[index]);
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
        glClear(GL_COLOR_BUFFER_BIT);
    }
    static const float corners[] = {-1, -1, 3, -1, -1, 3};
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    glEnableVertexAttribArray(0);
    glGenQueries(1, &query);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
}

static void draw(int which, int frame) {
    glUseProgram(programs[which]);
    glUniform1f(glGetUniformLocation(programs[which], "time"), frame * 0.1f);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void add_pixels(GLuint framebuffer, int side) {
    static GLubyte pixels[SIDE * SIDE * 4];
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glReadPixels(0, 0, side, side, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    for (int index = 0; index < side * side * 4; index++) sum = sum * 31 + pixels[index];
}

// Each frame adds a step to another pixel, so that none can be left out unnoticed.
static void keep(int frame) {
    GLuint passed;
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[0]);
    glViewport(frame % 32, frame / 32 % 32, 1, 1);
    draw(WATER, frame);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[1]);
    glViewport(0, 0, 32, 32);
    glClear(GL_COLOR_BUFFER_BIT);
    glBeginQuery(GL_ANY_SAMPLES_PASSED, query);
    draw(ROCK, frame);
    glEndQuery(GL_ANY_SAMPLES_PASSED);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[2]);
    glClear(GL_COLOR_BUFFER_BIT);
    draw(FOG, frame);
    add_pixels(framebuffers[2], 32);
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, &passed);
    sum += passed;
}

static void blit(GLuint from, GLuint to) {
    glBindFramebuffer(GL_READ_FRAMEBUFFER, from);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, to);
    glBlitFramebuffer(0, 0, 32, 32, 0, 0, 32, 32, GL_COLOR_BUFFER_BIT, GL_NEAREST);
}

static void copy(int frame) {
    glDisable(GL_BLEND);
    glViewport(0, 0, 32, 32);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[2]);
    draw(SAND, frame);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[1]);
    glClear(GL_COLOR_BUFFER_BIT);
    draw(GRASS, frame);
    if (frame % 3 == 0) blit(framebuffers[1], framebuffers[0]);
    blit(framebuffers[0], 0);
    blit(framebuffers[1], 0);
    blit(framebuffers[2], 0);
    glEnable(GL_BLEND);
}

static void scene(int frame, int left_out) {
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glViewport(0, 0, SIDE, SIDE);
    glClear(GL_COLOR_BUFFER_BIT);
    for (int which = 0; which < SAND; which++)
        if (which != left_out) draw(which, frame);
}

static int compare(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) * 2 - 1; }

static double saving_ms(void) {
    double savings[101];
    for (int frame = 0; frame < 101; frame++) {
        double start = now_ms();
        scene(frame, -1), glFinish();
        double middle = now_ms();
        scene(frame, WATER), glFinish();
        savings[frame] = 2 * middle - start - now_ms();
    }
    qsort(savings, 101, sizeof *savings, compare);
    return savings[50];
}

int main(int count, char **arguments) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_ALPHA_SIZE, 8, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE}, version[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLConfig config;
    EGLint configs;
    assert(eglInitialize(display, NULL, NULL) && eglChooseConfig(display, wanted, &config, 1, &configs) && configs == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    assert(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, version)));
    prepare();
    if (!strcmp(arguments[1], "saving")) return printf("%f\n", saving_ms()) < 0;

    int frames = count > 2 ? atoi(arguments[2]) : -1;
    for (int frame = 0; frame != frames; frame++) {
        double start = now_ms();
        if (frames < 0 && poll(&(struct pollfd){0, POLLIN, 0}, 1, 0)) frames = frame + 5;
        scene(frame, -1);
        if (!strcmp(arguments[1], "keeping")) keep(frame);
        if (!strcmp(arguments[1], "copying")) copy(frame);
        glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_MARKER, 1, GL_DEBUG_SEVERITY_HIGH, -1, "frame");
        if (frame + 1 == frames) add_pixels(0, SIDE), add_pixels(framebuffers[0], 32), add_pixels(framebuffers[2], 32);
        eglSwapBuffers(display, surface);
        // Swapping a pbuffer rasterises nothing.
        glFinish();
        assert(glGetError() == GL_NO_ERROR);
        double left_ms = start + 1e3 / 60 - now_ms();
        if (strcmp(arguments[1], "flat") && count == 2 && left_ms > 0) nanosleep(&(struct timespec){0, left_ms * 1e6}, NULL);
    }
    printf("%d %u %u\n", frames, sum, messages);
    return 0;
}
