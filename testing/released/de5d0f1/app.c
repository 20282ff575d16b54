// Written against release de5d0f1, and built with that release's header. Never edit it.
// It prints the figures and the summary as JSON. Run it with EGL_PLATFORM=surfaceless.
#define _GNU_SOURCE
#include <EGL/egl.h>
#include <GLES2/gl2.h>
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tilescope.h"

static char text[1 << 16];

static void *load(const char *name) {
    return __extension__(void *) eglGetProcAddress(name);
}

static void count(const char *message, void *user) {
    (void)message;
    ++*(int *)user;
}

static void open_context(void) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_ALPHA_SIZE, 8, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, 320, EGL_HEIGHT, 200, EGL_NONE}, version[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLConfig config;
    EGLint found;
    assert(eglInitialize(display, NULL, NULL) && eglChooseConfig(display, wanted, &config, 1, &found));
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    assert(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, version)));
}

static void tunables(void) {
    const char *const choices[] = {"low", "high", NULL};
    tilescope_tunable *fog = tilescope_tunable_bool("fog", true), *lights = tilescope_tunable_int("lights", 4, 0, 16);
    tilescope_tunable *speed = tilescope_tunable_float("speed", 1, 0, 2), *title = tilescope_tunable_text("title", "größe");
    tilescope_tunable *quality = tilescope_tunable_choice("quality", 1, choices);
    assert(tilescope_tune("lights", "8") && !tilescope_tune("lights", "99") && strstr(tilescope_last_error(), "99"));
    assert(tilescope_get_bool(fog, false) && tilescope_get_int(lights, 0) == 8 && tilescope_get_int(quality, 0) == 1);
    assert(tilescope_get_float(speed, 0) == 1 && strcmp(tilescope_get_text(title, "", text, sizeof text), "größe") == 0);
    tilescope_tunable_free(fog);
}

int main(void) {
    int messages = 0;
    open_context();
    tilescope_set_log(count, &messages);
    // Each key of that release but `summary`, and one that is none.
    tilescope_options options = {sizeof options, 0,
        "view=hud,position=top-left,scale=auto,rotate=0,period_ms=100,budget_ms=20,blocks=on,driver_calls=all,"
        "gpu_blocks=on,shaders=on,hotkey=off,toggle_signal=usr2,counter_group=0,ftrace=off,root=/,record=off,"
        "record_limit_mb=off,record_keep=off,record_dir=.,hitch_dir=off,hitch_min_ms=0,hitch_interval_s=30,"
        "hitch_limit_mb=100,listen=off,token_file=token,groups=absent.toml,nonsense=1"};
    assert(tilescope_start(&options) && messages == 1 && tilescope_is_recording());
    assert(tilescope_last_error() == NULL);
    tunables();

    PFNGLDRAWARRAYSPROC draw;
    PFNGLCLEARPROC clear;
    PFNGLBUFFERDATAPROC upload;
    *(void **)&draw = tilescope_timed_proc_address(load, "glDrawArrays");
    *(void **)&clear = tilescope_timed_proc_address(load, "glClear");
    *(void **)&upload = tilescope_timed_proc_address(load, "glBufferData");
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);

    tilescope_overlay *overlay = tilescope_overlay_new(load);
    tilescope_target target = {sizeof target, 320, 200, 0, 0};
    tilescope_overlay_wait_for_picture(overlay, &target);
    for (int frame = 0; frame < 60; frame++) {
        tilescope_rect area = {sizeof area, 0, 0, 0, 0};
        assert(tilescope_overlay_begin_frame(overlay, &area) && area.width > 0);
        tilescope_overlay_begin_gpu_block(overlay, "scene");
        tilescope_block_begin("scene");
        clear(GL_COLOR_BUFFER_BIT);
        upload(GL_ARRAY_BUFFER, 64, text, GL_STREAM_DRAW);
        draw(GL_POINTS, 0, 3);
        tilescope_block_begin("wait");
        usleep(frame == 45 ? 120000 : 15000);
        tilescope_block_end();
        tilescope_block_end();
        tilescope_overlay_end_gpu_block(overlay);
        tilescope_counter("streamed", 12.5, "MiB");
        if (frame == 30) tilescope_mark("half way, \"größe\"");
        tilescope_overlay_draw(overlay, &target);
    }
    tilescope_input outside = {sizeof outside, TILESCOPE_POINTER_DOWN, 319, 199, 0, 0, 0};
    assert(!tilescope_overlay_input(overlay, &outside));

    assert(tilescope_summary_text(text, sizeof text) > 0 && strncmp(text, "Frames", 6) == 0);
    struct { tilescope_figures known; int guard; } figures = {.known.size = sizeof figures.known, .guard = 7};
    assert(tilescope_get_figures(&figures.known) && figures.guard == 7);
    assert(figures.known.window_frames == 60 && figures.known.dropped_events == 0 && figures.known.max_ms >= 119);
    assert(tilescope_figures_json(text, sizeof text) < sizeof text);
    puts(text);
    assert(tilescope_summary_json(text, sizeof text) < sizeof text);
    puts(text);

    assert(tilescope_set("view", "full") && tilescope_view() == TILESCOPE_VIEW_FULL);
    tilescope_toggle();
    assert(tilescope_view() == TILESCOPE_VIEW_OFF);
    tilescope_set_view(TILESCOPE_VIEW_HUD);
    tilescope_set_recording(false);
    tilescope_reset_statistics();
    tilescope_overlay_context_lost(overlay);
    tilescope_overlay_destroy(overlay);
    tilescope_shutdown();
    assert(glGetError() == GL_NO_ERROR);
    return 0;
}
