// Valid as C and as C++, and linked with no library.
#define TILESCOPE_COMPILE_OUT
#include <stdio.h>
#include <tilescope.h>

int main(void) {
    int evaluated = 0;
    const char *only_for_the_profiler = "name";
    tilescope_start(NULL);
    tilescope_overlay *overlay = tilescope_overlay_new(NULL);
    tilescope_tunable *lights = tilescope_tunable_int("lights", 7, 0, 9);
    tilescope_overlay_begin_frame(overlay, NULL);
    tilescope_block_begin(only_for_the_profiler);
    tilescope_counter("count", ++evaluated, NULL);
    tilescope_block_end();
#ifdef __cplusplus
    TILESCOPE_BLOCK(++evaluated ? "a" : "b");
    TILESCOPE_GPU_BLOCK(overlay, "pass");
    tilescope::Block guard("guard");
#endif
    tilescope_overlay_destroy(overlay);
    printf("%d evaluated, %d lights\n", evaluated, (int)tilescope_get_int(lights, 7));
    return 0;
}
