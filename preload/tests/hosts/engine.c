// A library that gives the names of GL functions to variables, and asks whether others exist.
#include <stdio.h>

void *glMapBuffer, *glDrawArraysInstanced = &glMapBuffer;
extern void glBegin(unsigned) __attribute__((weak));

int present(const char *unused) {
    (void)unused;
    printf("%d %d %d\n", glMapBuffer != NULL, glDrawArraysInstanced == &glMapBuffer, glBegin != NULL);
    glMapBuffer = stdout;
    return 0;
}
