// As much of bionic's headers as tilescope_jni.c needs.
#include <stddef.h>

#define RTLD_LAZY 1
#define RTLD_NOLOAD 4
void *dlopen(const char *, int);
void *dlsym(void *, const char *);
void *malloc(size_t);
void *calloc(size_t, size_t);
void free(void *);
void *memcpy(void *, const void *, size_t);
size_t strlen(const char *);
