// An SDL app that prints the input that it gets. `s` stops and starts its swaps, and `g` makes it
// grab the pointer, as a game does.
#include <SDL.h>
#include <assert.h>
#include <stdio.h>

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    SDL_SetHint(SDL_HINT_TOUCH_MOUSE_EVENTS, "0");
    SDL_SetHint(SDL_HINT_MOUSE_FOCUS_CLICKTHROUGH, "1");
    assert(SDL_Init(SDL_INIT_VIDEO) == 0);
    SDL_Window *window = SDL_CreateWindow("clicks", 0, 0, 480, 272, SDL_WINDOW_OPENGL | SDL_WINDOW_BORDERLESS);
    assert(window && SDL_GL_CreateContext(window));
    void (*clear_color)(float, float, float, float), (*clear)(unsigned);
    *(void **)&clear_color = SDL_GL_GetProcAddress("glClearColor");
    *(void **)&clear = SDL_GL_GetProcAddress("glClear");
    for (int is_drawing = 1;; SDL_Delay(30)) {
        for (SDL_Event it; SDL_PollEvent(&it);) {
            if (it.type == SDL_QUIT) return 0;
            if (it.type == SDL_MOUSEBUTTONDOWN) printf("down %d %d\n", it.button.x, it.button.y);
            if (it.type == SDL_MOUSEBUTTONUP) printf("up %d %d\n", it.button.x, it.button.y);
            if (it.type == SDL_MOUSEWHEEL) puts("wheel");
            if (it.type == SDL_FINGERDOWN) puts("touch");
            if (it.type == SDL_FINGERUP) puts("lift");
            if (it.type != SDL_KEYDOWN || it.key.repeat || it.key.keysym.sym > 'z') continue;
            printf("key %c\n", it.key.keysym.sym);
            is_drawing ^= it.key.keysym.sym == 's';
            if (it.key.keysym.sym == 'g') SDL_SetWindowMouseGrab(window, SDL_TRUE);
        }
        if (!is_drawing) continue;
        clear_color(0, 0, 1, 1);
        clear(0x4000);
        SDL_GL_SwapWindow(window);
    }
}
