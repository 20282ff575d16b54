// Draws a window as Android's own renderer would, and then twice as a game that gives up its surface.
// It prints the game's frames, and waits to be killed.
#define _GNU_SOURCE
#include <EGL/egl.h>
#include <GLES2/gl2.h>
#include <X11/Xlib.h>
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static EGLDisplay display;
static EGLConfig config;

static EGLSurface open_window(Display *x, const char *thread_name) {
    const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    Window window = XCreateSimpleWindow(x, DefaultRootWindow(x), 0, 0, 400, 240, 0, 0, 0);
    XMapWindow(x, window);
    XSync(x, False);
    prctl(PR_SET_NAME, thread_name);
    EGLSurface surface = eglCreateWindowSurface(display, config, window, NULL);
    assert(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, version)));
    return surface;
}

static int frame_shows_hud(Display *x, EGLSurface surface) {
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    eglSwapBuffers(display, surface);
    usleep(10000);
    XImage *image = XGetImage(x, DefaultRootWindow(x), 12, 12, 1, 1, AllPlanes, ZPixmap);
    int is_dark = (image->f.get_pixel(image, 0, 0) & 255) < 128;
    image->f.destroy_image(image);
    return is_dark;
}

static void *draw_views(void *x) {
    EGLSurface surface = open_window(x, "RenderThread");
    for (int frame = 0; frame < 100; frame++) assert(!frame_shows_hud(x, surface));
    return NULL;
}

int main(void) {
    const EGLint wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    EGLint count;
    Display *x = XOpenDisplay(NULL);
    display = eglGetDisplay(x);
    assert(eglInitialize(display, NULL, NULL) && eglChooseConfig(display, wanted, &config, 1, &count));
    pthread_t thread;
    pthread_create(&thread, NULL, draw_views, x);
    pthread_join(thread, NULL);
    int frames = 0;
    for (int resume = 0; resume < 2; resume++) {
        EGLSurface surface = open_window(x, "GLThread 12");
        for (frames++; !frame_shows_hud(x, surface);) frames++;
        eglMakeCurrent(display, NULL, NULL, NULL);
        eglDestroySurface(display, surface);
    }
    printf("%d\n", frames);
    fclose(stdout);
    pause();
}
