// A debug callback throws through a hooked draw in each frame. Two more draws follow.
#include "../../../testing/kit/c/pbuffer.h"
#include <GLES2/gl2ext.h>

static void complain(GLenum, GLenum type, GLuint, GLenum, GLsizei, const GLchar *, const void *) {
    if (type == GL_DEBUG_TYPE_ERROR_KHR) throw 7;
}

// Deeper in the stack than the call that threw.
static void draw(int depth) {
    depth ? draw(depth - 1) : glDrawArrays(GL_POINTS, 0, 1);
}

int main() {
    pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
    glEnable(GL_DEBUG_OUTPUT_KHR);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS_KHR);
    ((PFNGLDEBUGMESSAGECALLBACKKHRPROC)eglGetProcAddress("glDebugMessageCallbackKHR"))(complain, nullptr);
    int caught = 0;
    for (int frame = 0; frame < 10; frame++) {
        try {
            glDrawArrays(0x1234, 0, 1);
        } catch (int) {
            caught++;
        }
        draw(20);
        draw(20);
        assert(eglSwapBuffers(it.display, it.surface));
    }
    printf("%d\n", caught);
}
