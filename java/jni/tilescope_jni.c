// The natives of tilescope.Native. They only pass calls on to libtilescope, so an app's Java and C
// share one session. The Java side has checked every argument.
#include <dlfcn.h>
#include <jni.h>
#include <stdlib.h>
#include <string.h>
#include <tilescope.h>

#define NATIVE(result, name, ...) \
    JNIEXPORT result JNICALL Java_tilescope_Native_##name(JNIEnv *env UNUSED, jclass class UNUSED, ##__VA_ARGS__)
#define UNUSED __attribute__((unused))
#define POINTER(handle) ((void *)(intptr_t)(handle))
#define HANDLE(pointer) ((jlong)(intptr_t)(pointer))

// The library keeps 200 bytes of a name, so more characters than this cannot matter.
enum { NAME_UNITS = 256, NAME_BYTES = 3 * NAME_UNITS + 1 };

// JNI's own conversion spoils characters past U+FFFF, and Java's allocates. A zero, or half of a
// pair, becomes U+FFFD.
static const char *name_of(JNIEnv *env, jstring name, char buffer[NAME_BYTES]) {
    jchar units[NAME_UNITS];
    jsize count = (*env)->GetStringLength(env, name);
    char *out = buffer;
    if (count > NAME_UNITS) count = NAME_UNITS;
    (*env)->GetStringRegion(env, name, 0, count, units);
    for (jsize at = 0; at < count; at++) {
        uint32_t code = units[at];
        if (code >> 10 == 0x36 && at + 1 < count && units[at + 1] >> 10 == 0x37)
            code = 0x10000 + ((code & 0x3ff) << 10) + (units[++at] & 0x3ff);
        else if (code == 0 || code >> 11 == 0x1b)
            code = 0xfffd;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *out++ = (char)("\x00\xc0\xe0\xf0"[more] | code >> 6 * more);
        while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *out = 0;
    return buffer;
}
#define NAME(name) name_of(env, name, __builtin_alloca(NAME_BYTES))

// Longer texts come as UTF-8 with a final zero, in a direct buffer.
#define TEXT(buffer) ((const char *)(*env)->GetDirectBufferAddress(env, buffer))

static jbyteArray bytes_of(JNIEnv *env, const char *text) {
    jsize length = text ? (jsize)strlen(text) : 0;
    jbyteArray bytes = (*env)->NewByteArray(env, length);
    if (bytes && length) (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte *)text);
    return bytes;
}

// The session.

NATIVE(jboolean, start, jobject settings, jboolean ignore_environment) {
    tilescope_options options = {sizeof options, ignore_environment, TEXT(settings)};
    return tilescope_start(&options);
}
NATIVE(void, shutdown) { tilescope_shutdown(); }
NATIVE(jboolean, set, jobject key, jobject value) { return tilescope_set(TEXT(key), TEXT(value)); }
NATIVE(jboolean, tune, jobject name, jobject value) { return tilescope_tune(TEXT(name), TEXT(value)); }
NATIVE(jbyteArray, lastError) { return bytes_of(env, tilescope_last_error()); }
NATIVE(jint, view) { return (jint)tilescope_view(); }
NATIVE(void, setView, jint view) { tilescope_set_view((uint32_t)view); }
NATIVE(void, toggle) { tilescope_toggle(); }
NATIVE(void, resetStatistics) { tilescope_reset_statistics(); }

// Recording.

NATIVE(jlong, keepName, jstring name) {
    const char *text = NAME(name);
    char *kept = malloc(strlen(text) + 1);
    return HANDLE(kept ? memcpy(kept, text, strlen(text) + 1) : NULL);
}
NATIVE(void, beginKeptBlock, jlong name) { tilescope_block_begin(POINTER(name)); }
NATIVE(void, beginBlock, jstring name) { tilescope_block_begin(NAME(name)); }
NATIVE(void, endBlock) { tilescope_block_end(); }
NATIVE(void, counter, jstring name, jdouble value, jstring unit) {
    tilescope_counter(NAME(name), value, unit ? NAME(unit) : NULL);
}
NATIVE(void, mark, jstring text) { tilescope_mark(NAME(text)); }
NATIVE(jboolean, isRecording) { return tilescope_is_recording(); }
NATIVE(void, setRecording, jboolean on) { tilescope_set_recording(on); }

// Figures. The Java side reads the structs of tilescope.h.

NATIVE(jboolean, figures, jobject into) { return tilescope_get_figures((void *)TEXT(into)); }
NATIVE(jint, processes, jobject into, jint capacity) {
    return (jint)tilescope_get_processes((void *)TEXT(into), (size_t)capacity);
}
NATIVE(jint, report, jint kind, jobject into, jint capacity) {
    size_t (*const reports[])(char *, size_t) = {tilescope_figures_json, tilescope_summary_json, tilescope_summary_text};
    return (jint)reports[kind]((char *)TEXT(into), (size_t)capacity);
}

// Tunables.

NATIVE(jlong, boolTunable, jobject name, jboolean initial) { return HANDLE(tilescope_tunable_bool(TEXT(name), initial)); }
NATIVE(jlong, intTunable, jobject name, jint initial, jint min, jint max) {
    return HANDLE(tilescope_tunable_int(TEXT(name), initial, min, max));
}
NATIVE(jlong, floatTunable, jobject name, jdouble initial, jdouble min, jdouble max) {
    return HANDLE(tilescope_tunable_float(TEXT(name), initial, min, max));
}
NATIVE(jlong, textTunable, jobject name, jobject initial) { return HANDLE(tilescope_tunable_text(TEXT(name), TEXT(initial))); }
// The choices follow each other in one buffer.
NATIVE(jlong, choiceTunable, jobject name, jint initial, jobject choices, jint count) {
    const char **list = calloc((size_t)count + 1, sizeof *list), *next = TEXT(choices);
    for (jint index = 0; list && index < count; next += strlen(next) + 1) list[index++] = next;
    tilescope_tunable *tunable = tilescope_tunable_choice(TEXT(name), (size_t)initial, list);
    free(list);
    return HANDLE(tunable);
}
NATIVE(jboolean, getBool, jlong tunable) { return tilescope_get_bool(POINTER(tunable), false); }
NATIVE(jint, getInt, jlong tunable) { return (jint)tilescope_get_int(POINTER(tunable), 0); }
NATIVE(jdouble, getFloat, jlong tunable) { return tilescope_get_float(POINTER(tunable), 0); }
NATIVE(jbyteArray, getText, jlong tunable) {
    char text[NAME_BYTES];
    return bytes_of(env, tilescope_get_text(POINTER(tunable), "", text, sizeof text));
}

// The overlay.

typedef struct {
    const char *library, *names[2];
    void *(*current_context)(void);
    tilescope_loader loader;
} window_system;

static window_system systems[] = {
#ifdef __ANDROID__
    {"libEGL.so", {"eglGetCurrentContext", "eglGetProcAddress"}, NULL, NULL},
#else
    {"libEGL.so.1", {"eglGetCurrentContext", "eglGetProcAddress"}, NULL, NULL},
    {"libGL.so.1", {"glXGetCurrentContext", "glXGetProcAddressARB"}, NULL, NULL},
#endif
};

// The one that has a context on this thread, or -1. Java lets one thread in at a time.
NATIVE(jint, currentSystem) {
    for (size_t index = 0; index < sizeof systems / sizeof *systems; index++) {
        window_system *it = &systems[index];
        void *library = it->loader ? NULL : dlopen(it->library, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            *(void **)&it->current_context = dlsym(library, it->names[0]);
            *(void **)&it->loader = dlsym(library, it->names[1]);
        }
        if (it->loader && it->current_context && it->current_context()) return (jint)index;
    }
    return -1;
}
NATIVE(jlong, currentContext, jint system) { return HANDLE(systems[system].current_context()); }
NATIVE(jlong, newOverlay, jint system) { return HANDLE(tilescope_overlay_new(systems[system].loader)); }
NATIVE(void, beginFrame, jlong overlay) { tilescope_overlay_begin_frame(POINTER(overlay), NULL); }
NATIVE(void, draw, jlong overlay, jint framebuffer, jint width, jint height) {
    tilescope_target target = {sizeof target, (uint32_t)width, (uint32_t)height, (uint32_t)framebuffer, 0};
    tilescope_overlay_draw(POINTER(overlay), &target);
}
NATIVE(void, beginGpuBlock, jlong overlay, jstring name) { tilescope_overlay_begin_gpu_block(POINTER(overlay), NAME(name)); }
NATIVE(void, endGpuBlock, jlong overlay) { tilescope_overlay_end_gpu_block(POINTER(overlay)); }
NATIVE(void, pause, jlong overlay) { tilescope_overlay_pause(POINTER(overlay)); }
NATIVE(void, contextLost, jlong overlay) { tilescope_overlay_context_lost(POINTER(overlay)); }
NATIVE(void, destroy, jlong overlay) { tilescope_overlay_destroy(POINTER(overlay)); }
NATIVE(jlong, newInputHandle, jlong overlay) { return HANDLE(tilescope_overlay_input_handle(POINTER(overlay))); }
NATIVE(void, freeInputHandle, jlong handle) { tilescope_input_handle_free(POINTER(handle)); }
// `detail` is the finger or the character.
NATIVE(jboolean, input, jlong handle, jint kind, jfloat x, jfloat y, jfloat lines, jint detail) {
    tilescope_input input = {sizeof input, (uint32_t)kind, x, y, lines, (uint32_t)detail, (uint32_t)detail};
    return tilescope_input_handle_input(POINTER(handle), &input);
}
