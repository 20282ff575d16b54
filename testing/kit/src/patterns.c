// patterns FRAMES SCRIPT...: draws FRAMES frames of each script, whose words are GL calls.
// It writes a line before each frame, to divide a driver's dump by.
#include <EGL/egl.h>
#include <GLES3/gl3.h>
#include <GLES2/gl2ext.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEIGHT = 64, WINDOW_WIDTH = 160, ALL = GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT };

// A driver's dump tells them apart by their widths.
static struct target {
    char name;
    int width, levels, samples;
    GLenum color, depth;
    GLuint framebuffer, texture;
} targets[] = {
    {'W', WINDOW_WIDTH, 0, 0, 0, 0, 0, 0},
    {'A', 128, 1, 0, GL_RGBA8, GL_DEPTH24_STENCIL8, 0, 0},
    {'B', 96, 1, 0, GL_RGBA8, 0, 0, 0},
    {'C', 144, 1, 0, GL_RGB565, GL_DEPTH_COMPONENT16, 0, 0},
    {'L', 80, 3, 0, GL_RGBA8, GL_DEPTH24_STENCIL8, 0, 0},
    {'M', 112, 0, 4, GL_RGBA8, GL_DEPTH24_STENCIL8, 0, 0},
    {'R', 112, 1, 0, GL_RGBA8, 0, 0, 0},
    {'S', 48, 1, 0, 0, GL_DEPTH_COMPONENT16, 0, 0},
    {'T', 32, 1, 0, GL_RGBA8, 0, 0, 0},
    {'U', 16, 1, 0, GL_RGBA8, 0, 0, 0},
    {'X', 112, 1, 0, GL_RGBA8, 0, 0, 0},
};
static const float CORNERS[] = {-.5, -.5, .5, -.5, 0, .5, -1, -1, 3, -1, -1, 3};
static GLubyte pixels[WINDOW_WIDTH * HEIGHT * 4];
static GLuint pack_buffer;

static struct target *find(char name) {
    struct target *it = targets;
    while (it->name != name) it++;
    return it;
}

static GLuint renderbuffer(const struct target *it, GLenum format) {
    GLuint name;
    glGenRenderbuffers(1, &name);
    glBindRenderbuffer(GL_RENDERBUFFER, name);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, it->samples, format, it->width, HEIGHT);
    return name;
}

static void make(struct target *it) {
    GLenum depth_point = it->depth == GL_DEPTH24_STENCIL8 ? GL_DEPTH_STENCIL_ATTACHMENT : GL_DEPTH_ATTACHMENT;
    glGenFramebuffers(1, &it->framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, it->framebuffer);
    if (it->samples) {
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer(it, it->color));
    } else {
        glGenTextures(1, &it->texture);
        glBindTexture(GL_TEXTURE_2D, it->texture);
        glTexStorage2D(GL_TEXTURE_2D, it->levels, it->color ? it->color : it->depth, it->width, HEIGHT);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
        glFramebufferTexture2D(GL_FRAMEBUFFER, it->color ? GL_COLOR_ATTACHMENT0 : depth_point, GL_TEXTURE_2D, it->texture, 0);
    }
    if (it->name == 'X' && strstr((const char *)glGetString(GL_EXTENSIONS), "GL_EXT_multisampled_render_to_texture"))
        ((PFNGLFRAMEBUFFERTEXTURE2DMULTISAMPLEEXTPROC)eglGetProcAddress("glFramebufferTexture2DMultisampleEXT"))(
            GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, it->texture, 0, 4);
    if (it->color && it->depth) glFramebufferRenderbuffer(GL_FRAMEBUFFER, depth_point, GL_RENDERBUFFER, renderbuffer(it, it->depth));
    // softpipe has no multisampling.
    if (glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE) glClear(ALL);
}

static void attach(GLuint program, GLenum stage, const char *source) {
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static void prepare(void) {
    for (size_t index = 1; index < sizeof targets / sizeof *targets; index++) make(&targets[index]);
    GLuint program = glCreateProgram(), buffer;
    attach(program, GL_VERTEX_SHADER, "attribute vec2 corner; void main() { gl_Position = vec4(corner, 0.0, 1.0); }");
    attach(program, GL_FRAGMENT_SHADER, "uniform sampler2D image; void main() { gl_FragColor = texture2D(image, vec2(0.5)); }");
    glLinkProgram(program);
    glUseProgram(program);
    glGenBuffers(1, &pack_buffer);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, pack_buffer);
    glBufferData(GL_PIXEL_PACK_BUFFER, sizeof pixels, NULL, GL_STREAM_READ);
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof CORNERS, CORNERS, GL_STATIC_DRAW);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    glDepthFunc(GL_LEQUAL);
    glFinish();
    // That of the multisampled target on softpipe.
    glGetError();
}

static void drop(int first, int count) {
    const GLenum points[] = {GL_COLOR_ATTACHMENT0, GL_DEPTH_ATTACHMENT, GL_STENCIL_ATTACHMENT};
    glInvalidateFramebuffer(GL_DRAW_FRAMEBUFFER, count, points + first);
}

static void read_pixel(GLuint buffer) {
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, buffer ? NULL : pixels);
}

static void obey(const char *word) {
#define WORD(text) if (!strcmp(word, text))
    static const struct target *bound;
    if (!word[1]) {
        bound = find(word[0]);
        glBindFramebuffer(GL_FRAMEBUFFER, bound->framebuffer);
        glViewport(0, 0, bound->width, HEIGHT);
    } else if (!strncmp(word, "sample-", 7)) glBindTexture(GL_TEXTURE_2D, find(word[7])->texture);
    else WORD("clear") glClear(ALL);
    else WORD("clear-depth") glClear(GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
    else WORD("clear-but-stencil") glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    else WORD("draw") glDrawArrays(GL_TRIANGLES, 0, 3);
    else WORD("cover") glDrawArrays(GL_TRIANGLES, 3, 3);
    else WORD("drop") drop(1, 2);
    else WORD("drop-all") drop(0, 3);
    else WORD("drop-half") drop(1, 1);
    else WORD("mask-alpha") glColorMask(1, 1, 1, 0);
    else WORD("unmask") glColorMask(1, 1, 1, 1);
    else WORD("scissor-part") glEnable(GL_SCISSOR_TEST), glScissor(0, 0, 40, 40);
    else WORD("scissor-whole") glEnable(GL_SCISSOR_TEST), glScissor(0, 0, bound->width, HEIGHT);
    else WORD("unscissor") glDisable(GL_SCISSOR_TEST);
    else WORD("test") glEnable(GL_DEPTH_TEST), glDepthMask(GL_TRUE);
    else WORD("only-test") glDepthMask(GL_FALSE);
    else WORD("no-test") glDisable(GL_DEPTH_TEST);
    else WORD("blend") glEnable(GL_BLEND), glBlendFunc(GL_ONE, GL_ONE);
    else WORD("unblend") glDisable(GL_BLEND);
    else WORD("flush") glFlush();
    else WORD("finish") glFinish();
    else WORD("fence") glDeleteSync(glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
    else WORD("read") read_pixel(0);
    else WORD("read-later") read_pixel(pack_buffer);
    else WORD("write-texture") glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    else WORD("write-buffer") glBufferSubData(GL_ARRAY_BUFFER, 0, 8, CORNERS);
    else WORD("write-whole-buffer") glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof CORNERS, CORNERS);
    else WORD("renew-buffer") glBufferData(GL_ARRAY_BUFFER, sizeof CORNERS, CORNERS, GL_STATIC_DRAW);
    else WORD("resolve") {
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, find('R')->framebuffer);
        glBlitFramebuffer(0, 0, bound->width, HEIGHT, 0, 0, bound->width, HEIGHT, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    } else abort();
}

int main(int count, char **arguments) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_ALPHA_SIZE, 8, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, WINDOW_WIDTH, EGL_HEIGHT, HEIGHT, EGL_NONE}, version[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLConfig config;
    EGLint configs;
    assert(eglInitialize(display, NULL, NULL) && eglChooseConfig(display, wanted, &config, 1, &configs) && configs == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    assert(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, version)));
    fprintf(stderr, "@@renderer %s\n", glGetString(GL_RENDERER));
    prepare();
    obey("W");
    eglSwapBuffers(display, surface);
    for (int script = 2; script < count; script++) {
        for (int frame = 0; frame < atoi(arguments[1]); frame++) {
            char words[512];
            snprintf(words, sizeof words, "renew-buffer unmask unscissor unblend test sample-U %s W", arguments[script]);
            fprintf(stderr, "@@frame\n");
            for (char *word = strtok(words, " "); word; word = strtok(NULL, " ")) obey(word);
            eglSwapBuffers(display, surface);
            // Swapping a pbuffer submits nothing.
            glFlush();
            fflush(stdout);
            assert(glGetError() == GL_NO_ERROR);
        }
    }
    return 0;
}
