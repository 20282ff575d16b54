// A GLX app of the old kind. The argument names a route to the swap, for 20 frames of one draw
// each, or something awkward. Built with -DDYNAMIC it links no GL. An X error ends it.
#define _GNU_SOURCE
#include <GL/glx.h>
#include <assert.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#ifdef DYNAMIC
#define GL(name) (__extension__(__typeof__(name) *) dlsym(dlopen(DYNAMIC, RTLD_NOW), #name))
#else
#define GL(name) name
#endif
#define LOOK_UP(name) ((__typeof__(name) *)GL(glXGetProcAddressARB)((const GLubyte *)#name))

enum { WIDTH = 320, HEIGHT = 200 };
static Display *display;
static GLXFBConfig config;

static Window open_window(int is_menu) {
    XVisualInfo *visual = GL(glXGetVisualFromFBConfig)(display, config);
    XSetWindowAttributes attributes = {0};
    attributes.colormap = XCreateColormap(display, DefaultRootWindow(display), visual->visual, AllocNone);
    attributes.override_redirect = is_menu;
    Window window = XCreateWindow(display, DefaultRootWindow(display), 0, 0, WIDTH, HEIGHT, 0, visual->depth, InputOutput,
                                  visual->visual, CWColormap | CWBorderPixel | CWOverrideRedirect, &attributes);
    XMapWindow(display, window);
    return window;
}

static GLXContext new_context(void) {
    return GL(glXCreateNewContext)(display, config, GLX_RGBA_TYPE, NULL, True);
}

#ifndef DYNAMIC
// A software driver's back buffer still has the frame after the swap.
static int shows_hud(GLXDrawable drawable, GLXContext context) {
    GLubyte pixel[4];
    assert(glXMakeContextCurrent(display, drawable, drawable, context));
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glXSwapBuffers(display, drawable);
    glReadPixels(8, HEIGHT - 16, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    assert(glGetError() == GL_NO_ERROR);
    usleep(2000);
    return pixel[0] < 128;
}

static int live_textures(void) {
    int count = 0;
    for (GLuint name = 1; name < 200; name++) count += glIsTexture(name);
    return count;
}

// The test's time limit ends a loop if the overlay never comes.
static void lives(void) {
    GLXContext kept = new_context();
    for (int round = 0; round < 4; round++) {
        GLXContext context = new_context();
        Window window = open_window(0);
        GLXDrawable drawable = round % 2 ? glXCreateWindow(display, config, window, NULL) : window;
        while (!shows_hud(drawable, context)) {}
        while (!shows_hud(drawable, kept)) {}
        // The overlay's font and two pictures. Those of dead windows have gone.
        assert(live_textures() <= 3);
        glXDestroyContext(display, context);
        glXMakeCurrent(display, None, NULL);
        if (round % 2) glXDestroyWindow(display, drawable);
        XDestroyWindow(display, window);
    }
}

static void menus(void) {
    GLXContext context = new_context();
    Window first = open_window(1), menu = open_window(1), second = open_window(0);
    while (!shows_hud(first, context)) {}
    do shows_hud(menu, context);
    while (!shows_hud(second, context));
    for (int frame = 0; frame < 100; frame++) assert(!shows_hud(menu, context) && shows_hud(first, context));
}
#endif

int main(int count, char **arguments) {
    const int wanted[] = {GLX_DOUBLEBUFFER, True, GLX_RED_SIZE, 8, None};
    assert(count == 2 && (display = XOpenDisplay(NULL)));
    config = *GL(glXChooseFBConfig)(display, DefaultScreen(display), wanted, &count);
#ifndef DYNAMIC
    if (!strcmp(arguments[1], "lives")) return lives(), 0;
    if (!strcmp(arguments[1], "menus")) return menus(), 0;
#endif
    Window window = open_window(0);
    assert(GL(glXMakeCurrent)(display, window, new_context()));
    for (int frame = 0; frame < 20; frame++) {
        LOOK_UP(glRecti)(0, 0, 1, 1);
        LOOK_UP(glDrawArrays)(GL_POINTS, 0, 1);
        (strcmp(arguments[1], "direct") ? LOOK_UP(glXSwapBuffers) : GL(glXSwapBuffers))(display, window);
    }
    return 0;
}
