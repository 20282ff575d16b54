// Stands in for Android's libEGL, libGLESv2 and liblog, on top of Mesa. Preload it.
//
// As on Android, each exported function jumps through a table, EGL has a second table for the driver
// under it, the layer is offered every entry of all three, and an extension is offered at each look-up,
// under a lock. names.h lists EGL(name) and GL(name). LAYER names the layer, PROPERTIES a folder with a
// file for each property, and LOGCAT a file.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HIDDEN __attribute__((visibility("hidden")))
#if defined __x86_64__
#define JUMP(name, slot) __asm__(".pushsection .text\n.globl " name "\n.type " name ",@function\n" name ": jmp *" slot "(%rip)\n.popsection");
#elif defined __aarch64__
#define JUMP(name, slot) \
    __asm__(".pushsection .text\n.globl " name "\n.type " name ",%function\n" name ": adrp x16, " slot "\nldr x16, [x16, :lo12:" slot "]\nbr x16\n.popsection");
#endif
#define EGL(name) \
    HIDDEN void *top_##name, *driver_##name; \
    HIDDEN extern char platform_##name[]; \
    JUMP(#name, "top_" #name) JUMP("platform_" #name, "driver_" #name)
#define GL(name) \
    HIDDEN void *top_##name; \
    JUMP(#name, "top_" #name)
#include "names.h"
#undef EGL
#undef GL

typedef struct {
    const char *name;
    void **top, **driver, *platform, *below;
} entry;

#define EGL(name) {#name, &top_##name, &driver_##name, platform_##name, NULL},
#define GL(name) {#name, &top_##name, NULL, NULL, NULL},
static entry entries[] = {
#include "names.h"
    {NULL, NULL, NULL, NULL, NULL}};

static void *(*mesa_look_up)(const char *), *(*offer)(const char *, void *), *self;

static entry *entry_of(const char *name) {
    entry *it = entries;
    while (it->name && strcmp(it->name, name)) it++;
    return it->name ? it : NULL;
}

static void *look_up(const char *name) {
    static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    if (entry_of(name)) return dlsym(self, name);
    // Android's would wait for ever.
    assert(pthread_mutex_lock(&lock) == 0);
    void *found = mesa_look_up(name);
    if (found) found = offer(name, found);
    pthread_mutex_unlock(&lock);
    return found;
}

static void *next_function(void *layer, const char *name) {
    static char extensions[256][64];
    assert(layer == entries);
    if (entry_of(name)) return entry_of(name)->below;
    // Android has 256 slots for extensions, and the app needs most of them.
    int slot = 0;
    while (*extensions[slot] && strcmp(extensions[slot], name)) slot++;
    assert(slot < 64);
    snprintf(extensions[slot], sizeof *extensions, "%s", name);
    return look_up(name);
}

__attribute__((constructor)) static void load(void) {
    Dl_info place;
    dladdr(entries, &place);
    self = dlopen(place.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    *(void **)&mesa_look_up = dlsym(dlopen(MESA_EGL, RTLD_NOW), "eglGetProcAddress");
    for (entry *it = entries; it->name; it++) {
        *(it->driver ? it->driver : it->top) = mesa_look_up(it->name);
        if (it->driver) *it->top = it->platform;
        if (it->top == &top_eglGetProcAddress) *it->top = (void *)(size_t)look_up;
        it->below = *it->top;
    }
    void *layer = dlopen(getenv("LAYER"), RTLD_NOW | RTLD_LOCAL), *(*initialise)(void *, void *(*)(void *, const char *));
    assert(layer);
    *(void **)&initialise = dlsym(layer, "AndroidGLESLayer_Initialize");
    *(void **)&offer = dlsym(layer, "AndroidGLESLayer_GetProcAddress");
    initialise(entries, next_function);
    for (entry *it = entries; it->name; it++)
        if (it->driver) *it->top = offer(it->name, *it->top);
    for (entry *it = entries; it->name; it++) {
        if (it->driver) assert(offer(it->name, *it->driver) == *it->driver);
        else *it->top = offer(it->name, *it->top);
    }
    const char *lacking[] = {"eglSetDamageRegionKHR", "glDrawArraysInstancedNV", "glDiscardFramebufferEXT", "glUnheardOf"};
    for (size_t index = 0; index < sizeof lacking / sizeof *lacking; index++) assert(!offer(lacking[index], NULL));
}

int __system_property_get(const char *name, char value[92]) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("PROPERTIES"), name);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(value, 1, 91, file) : 0;
    if (file) fclose(file);
    value[length] = 0;
    return (int)length;
}

int __android_log_write(int priority, const char *tag, const char *text) {
    FILE *file = fopen(getenv("LOGCAT"), "ae");
    fprintf(file, "%d %s: %s\n", priority, tag, text);
    return fclose(file);
}
