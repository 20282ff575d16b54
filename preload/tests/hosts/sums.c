// Adds a little light with each draw, so that a call that is lost or made twice changes the
// pixels. It prints a checksum of each frame, and each call's result.
#include "../../../testing/kit/c/pbuffer.h"

int main(void) {
    static GLubyte pixels[PBUFFER_WIDTH * PBUFFER_HEIGHT * 4];
    const char *sources[] = {"attribute vec4 at; void main() { gl_Position = at; }",
                             "void main() { gl_FragColor = vec4(2.0 / 255.0); }"};
    const GLfloat triangle[] = {-1, -1, 3, -1, -1, 3};
    pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
    GLuint program = glCreateProgram();
    for (int stage = 0; stage < 2; stage++) {
        GLuint shader = glCreateShader(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[stage], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, triangle);
    glEnableVertexAttribArray(0);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
    for (int frame = 0; frame < 30; frame++) {
        unsigned sum = 0;
        usleep(10000);
        glClear(GL_COLOR_BUFFER_BIT);
        for (int draw = 0; draw < 2; draw++) glDrawArrays(GL_TRIANGLES, 0, 3);
        glReadPixels(0, 0, PBUFFER_WIDTH, PBUFFER_HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        for (size_t index = 0; index < sizeof pixels; index++) sum = sum * 31 + pixels[index];
        EGLBoolean has_swapped = eglSwapBuffers(it.display, it.surface);
        printf("%d %u %u %x %x\n", pixels[0], sum, has_swapped, eglGetError(), glGetError());
    }
    return 3;
}
