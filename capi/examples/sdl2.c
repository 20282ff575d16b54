// Tilescope in an SDL2 app, with mouse and touch. F1 hides and shows the overlay.
//     cc sdl2.c $(pkg-config --cflags --libs tilescope sdl2)
#include <SDL.h>
#include <SDL_opengles2.h>
#include <tilescope.h>

// Returns whether the overlay took the event.
static bool offer(tilescope_overlay *overlay, const SDL_Event *event, SDL_Window *window) {
    int width, height, window_width, pointer_x, pointer_y;
    SDL_GL_GetDrawableSize(window, &width, &height);
    SDL_GetWindowSize(window, &window_width, NULL);
    SDL_GetMouseState(&pointer_x, &pointer_y);
    tilescope_input input = {.size = sizeof input};

    switch (event->type) {
    case SDL_FINGERDOWN:
    case SDL_FINGERMOTION:
    case SDL_FINGERUP:
        input.kind = event->type == SDL_FINGERDOWN ? TILESCOPE_TOUCH_DOWN
                     : event->type == SDL_FINGERUP ? TILESCOPE_TOUCH_UP
                                                   : TILESCOPE_TOUCH_MOVED;
        input.touch_id = (uint64_t)event->tfinger.fingerId;
        input.x = event->tfinger.x * (float)width;
        input.y = event->tfinger.y * (float)height;
        return tilescope_overlay_input(overlay, &input);
    case SDL_MOUSEMOTION:
        input.kind = TILESCOPE_POINTER_MOVED;
        pointer_x = event->motion.x;
        pointer_y = event->motion.y;
        break;
    case SDL_MOUSEBUTTONDOWN:
    case SDL_MOUSEBUTTONUP:
        if (event->button.button != SDL_BUTTON_LEFT) return false;
        input.kind = event->button.state == SDL_PRESSED ? TILESCOPE_POINTER_DOWN : TILESCOPE_POINTER_UP;
        pointer_x = event->button.x;
        pointer_y = event->button.y;
        break;
    case SDL_MOUSEWHEEL:
        input.kind = TILESCOPE_SCROLL;
        input.lines = (float)event->wheel.y;
        break;
    case SDL_KEYDOWN: // Enough for searching: SDL's codes for plain keys are ASCII.
        if (event->key.keysym.sym > 127) return false;
        input.kind = TILESCOPE_TEXT;
        input.character = (uint32_t)event->key.keysym.sym;
        break;
    default:
        return false;
    }
    float pixels_per_unit = (float)width / (float)window_width;
    input.x = (float)pointer_x * pixels_per_unit;
    input.y = (float)pointer_y * pixels_per_unit;
    return tilescope_overlay_input(overlay, &input);
}

int main(void) {
    // Otherwise each touch would also arrive as a click.
    SDL_SetHint(SDL_HINT_TOUCH_MOUSE_EVENTS, "0");
    SDL_Init(SDL_INIT_VIDEO);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK, SDL_GL_CONTEXT_PROFILE_ES);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MAJOR_VERSION, 2);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MINOR_VERSION, 0);
    SDL_Window *window = SDL_CreateWindow("Tilescope with SDL2", 0, 0, 640, 400,
                                          SDL_WINDOW_OPENGL | SDL_WINDOW_RESIZABLE);
    if (!window || !SDL_GL_CreateContext(window)) {
        SDL_Log("no OpenGL ES window: %s", SDL_GetError());
        return 1;
    }
    // Functions that are loaded this way are timed.
    PFNGLCLEARCOLORPROC clear_color;
    PFNGLCLEARPROC clear;
    *(void **)&clear_color = tilescope_timed_proc_address(SDL_GL_GetProcAddress, "glClearColor");
    *(void **)&clear = tilescope_timed_proc_address(SDL_GL_GetProcAddress, "glClear");

    tilescope_overlay *overlay = tilescope_overlay_new(SDL_GL_GetProcAddress);
    for (bool running = true; running;) {
        for (SDL_Event event; SDL_PollEvent(&event);) {
            if (offer(overlay, &event, window)) continue;
            if (event.type == SDL_QUIT) running = false;
            if (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_F1) tilescope_toggle();
            if (event.type == SDL_MOUSEBUTTONDOWN || event.type == SDL_FINGERDOWN) tilescope_mark("tap");
        }
        tilescope_overlay_begin_frame(overlay, NULL);

        tilescope_block_begin("scene");
        float pulse = 0.5f + 0.5f * SDL_sinf((float)SDL_GetTicks() / 500.0f);
        tilescope_counter("pulse", 100.0 * pulse, "%");
        clear_color(0.1f, 0.2f + 0.3f * pulse, 0.7f, 1.0f);
        clear(GL_COLOR_BUFFER_BIT);
        tilescope_block_end();

        int width, height;
        SDL_GL_GetDrawableSize(window, &width, &height);
        tilescope_target target = {.size = sizeof target, .width = (uint32_t)width, .height = (uint32_t)height};
        tilescope_overlay_draw(overlay, &target);
        SDL_GL_SwapWindow(window);
        SDL_Delay(10);
    }
    tilescope_overlay_destroy(overlay);
    SDL_Quit();
    return 0;
}
