// Links engine.c, and shares its variables.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern void *glMapBuffer;
int present(const char *unused);

int main(void) {
    printf("%d\n", glMapBuffer != NULL);
    present(NULL);
    printf("%d %d\n", glMapBuffer == stdout, dlsym(RTLD_DEFAULT, "glMapBuffer") == &glMapBuffer);
    return 0;
}
