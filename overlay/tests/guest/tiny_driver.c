// Just enough of a GL driver to be hooked and asked. PADDING moves its functions.
#include <stddef.h>

const char padding[PADDING] = {1};

const char *glGetString(unsigned name) {
    return name == 0x1F02 ? "OpenGL ES 3.0" : "";
}

void glGetIntegerv(unsigned name, int *value) {
    *value = name == 0x88EF;  // Only an unpack buffer is bound.
}

void glTexImage2D(unsigned target, int level, int stored, int width, int height, int border, unsigned format,
                  unsigned type, const void *data) {
    (void)target, (void)level, (void)stored, (void)width, (void)height, (void)border, (void)format, (void)type, (void)data;
}
