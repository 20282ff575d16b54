// Calls the library well and badly. It prints the figures and the summary.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tilescope.h>

static int messages;
static char text[1 << 16];

static void count(const char *message, void *user) {
    assert(user == &messages && strlen(message) > 0);
    messages++;
}

static void *no_function(const char *name) {
    (void)name;
    return NULL;
}

#define REPORTS(call, cause) ((void)(call), assert(strstr(tilescope_last_error(), cause)))

static void tunables(void) {
    const char *const choices[] = {"low", "high", NULL};
    tilescope_tunable *on = tilescope_tunable_bool("on", false);
    tilescope_tunable *lights = tilescope_tunable_int("lights", 4, 0, 16);
    tilescope_tunable *gain = tilescope_tunable_float("gain", 0.5, 0, 1);
    tilescope_tunable *quality = tilescope_tunable_choice("quality", 0, choices);
    tilescope_tunable *label = tilescope_tunable_text("label", "a");
    assert(tilescope_tune("on", "true") && tilescope_tune("lights", "8") && tilescope_tune("gain", "0.25"));
    assert(tilescope_tune("quality", "high") && tilescope_tune("label", "longer"));
    assert(tilescope_get_bool(on, false) && tilescope_get_int(lights, 0) == 8);
    assert(tilescope_get_float(gain, 0) == 0.25 && tilescope_get_int(quality, 0) == 1);
    assert(strcmp(tilescope_get_text(label, "", text, 5), "long") == 0);
    REPORTS(assert(!tilescope_tune("lights", "99")), "16");
    REPORTS(assert(tilescope_get_int(gain, -1) == -1), "another type");
    REPORTS(assert(tilescope_tunable_bool(NULL, true) == NULL), "NULL");
    tilescope_tunable_free(on);
    tilescope_tunable_free(NULL);
}

static void overlays(void) {
    tilescope_target target = {sizeof target, 320, 200, 0, 0};
    tilescope_input input = {sizeof input, 999, 0, 0, 0, 0, 0};
    REPORTS(assert(tilescope_overlay_new(NULL) == NULL), "tilescope_overlay_new");
    REPORTS(tilescope_overlay_begin_frame(NULL, NULL), "begin_frame");
    REPORTS(tilescope_overlay_draw(NULL, &target), "draw");
    REPORTS(tilescope_overlay_input(NULL, &input), "input");
    REPORTS(tilescope_overlay_context_lost(NULL), "context_lost");
    REPORTS(tilescope_overlay_end_gpu_block(NULL), "end_gpu_block");
    REPORTS(tilescope_timed_proc_address(no_function, NULL), "timed_proc_address");
    tilescope_overlay_destroy(NULL);

    tilescope_overlay *overlay = tilescope_overlay_new(no_function);
    REPORTS(tilescope_overlay_draw(overlay, NULL), "NULL");
    assert(!tilescope_overlay_input(overlay, &input));
    tilescope_overlay_pause(overlay);
    assert(!tilescope_overlay_begin_frame(overlay, NULL));
    tilescope_overlay_draw(overlay, &target);
    tilescope_input_handle *handle = tilescope_overlay_input_handle(overlay);
    tilescope_overlay_destroy(overlay);
    input.kind = TILESCOPE_POINTER_DOWN;
    assert(handle && !tilescope_input_handle_input(handle, &input));
    REPORTS(tilescope_input_handle_input(NULL, &input), "NULL");
    tilescope_input_handle_free(handle);
}

// A program built against an earlier header has a shorter struct, and a later one a longer.
static void struct_sizes(void) {
    struct {
        tilescope_figures known;
        int later;
    } figures;
    memset(&figures, 0, sizeof figures);
    figures.known.size = offsetof(tilescope_figures, frame_ms);
    figures.later = 7;
    assert(tilescope_get_figures(&figures.known) && isnan(figures.known.fps));
    assert(figures.known.frame_ms == 0);
    figures.known.size = sizeof figures;
    assert(tilescope_get_figures(&figures.known) && isnan(figures.known.frame_ms));
    assert(figures.later == 7 && figures.known.window_frames == 1);
}

int main(void) {
    assert(tilescope_last_error() == NULL);
    tilescope_set_log(count, &messages);
    REPORTS(tilescope_block_begin("too early"), "before tilescope_start");
    REPORTS(tilescope_set("view", "off"), "not running");

    tilescope_options options = {sizeof options, 1, "view=full, nonsense=1"};
    assert(tilescope_start(&options) && messages == 2);
    assert(!tilescope_start(NULL) && tilescope_view() == TILESCOPE_VIEW_FULL);
    tilescope_block_end();
    REPORTS(tilescope_block_end(), "no block is open");
    tilescope_block_end();
    assert(messages == 3);

    char name[] = "copied";
    tilescope_block_begin("outer");
    tilescope_block_begin(name);
    name[0] = 'X';
    REPORTS(tilescope_block_begin(NULL), "NULL");
    REPORTS(tilescope_block_begin("bad \xff"), "UTF-8");
    for (int open = 4; open > 0; open--) tilescope_block_end();
    tilescope_counter("heap", 2.5, "MiB");
    tilescope_counter("plain", 1, NULL);
    REPORTS(tilescope_mark(NULL), "tilescope_mark");
    REPORTS(assert(!tilescope_set("scale", "huge")), "huge");
    REPORTS(tilescope_set_view(9), "no such view");
    REPORTS(tilescope_get_figures(NULL), "NULL");
    tunables();
    overlays();

    assert(!tilescope_is_explaining() && tilescope_explain());
    assert(tilescope_is_explaining() && !tilescope_explain());
    tilescope_cancel_explanation();
    assert(tilescope_summary_json(text, sizeof text) && strstr(text, "cancelled") && !tilescope_is_explaining());

    assert(tilescope_summary_text(text, 7) > 7 && strcmp(text, "Frames") == 0);
    assert(tilescope_summary_json(NULL, 0) > 0);
    struct_sizes();
    tilescope_summary summary = {0};
    assert(tilescope_get_summary(&summary) && summary.frames == 1 && isnan(summary.fps));
    assert(summary.bound == TILESCOPE_BOUND_UNKNOWN && summary.hitches == 0);
    // A size of 0 means the first release's struct, which ends before this field.
    assert(offsetof(tilescope_summary, active_fps) == 120 && summary.active_fps == 0);
    summary.size = sizeof summary;
    assert(tilescope_get_summary(&summary) && isnan(summary.active_fps) && summary.idle_seconds == 0);
    REPORTS(tilescope_get_summary(NULL), "NULL");
    tilescope_figures_json(text, sizeof text);
    puts(text);
    tilescope_summary_json(text, sizeof text);
    puts(text);

    tilescope_shutdown();
    tilescope_shutdown();
    REPORTS(tilescope_counter("late", 1, NULL), "after tilescope_shutdown");
    REPORTS(assert(!tilescope_get_summary(&summary)), "not running");
    assert(tilescope_summary_json(text, sizeof text) == 0 && text[0] == 0);
    return 0;
}
