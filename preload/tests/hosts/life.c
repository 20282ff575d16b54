// Does something awkward, named by its argument, around its frames.
#include "../../../testing/kit/c/pbuffer.h"
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static void frame(pbuffer it) {
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    assert(eglSwapBuffers(it.display, it.surface));
    assert(glGetError() == GL_NO_ERROR);
}

static int red_under_hud(void) {
    GLubyte pixel[4];
    glReadPixels(8, PBUFFER_HEIGHT - 16, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    return pixel[0];
}

// The test's time limit ends this if the overlay never comes or goes.
static pbuffer until_hud(pbuffer it, int shown) {
    do {
        usleep(2000);
        frame(it);
    } while ((red_under_hud() < 128) != shown);
    return it;
}

static pbuffer open_with_hud(EGLContext share) {
    return until_hud(pbuffer_open(share), 1);
}

static void use(pbuffer it) {
    assert(eglMakeCurrent(it.display, it.surface, it.surface, it.context));
}

static int live_textures(void) {
    int count = 0;
    for (GLuint name = 1; name < 200; name++) count += glIsTexture(name);
    return count;
}

static void make_textures(void) {
    GLuint names[20];
    glGenTextures(20, names);
    for (int index = 0; index < 20; index++) glBindTexture(GL_TEXTURE_2D, names[index]);
}

static void print_swap(EGLDisplay display, EGLSurface surface) {
    EGLBoolean result = eglSwapBuffers(display, surface);
    printf("%u %x\n", result, eglGetError());
}

static void bad_swaps(void) {
    print_swap(EGL_NO_DISPLAY, EGL_NO_SURFACE);
    pbuffer other = pbuffer_open(EGL_NO_CONTEXT), it = pbuffer_open(EGL_NO_CONTEXT);
    print_swap(it.display, it.surface);
    print_swap(it.display, other.surface);
    eglDestroySurface(it.display, it.surface);
    print_swap(it.display, it.surface);
    eglMakeCurrent(it.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    print_swap(it.display, other.surface);
    use(other);
    print_swap(it.display, other.surface);
    eglTerminate(it.display);
    print_swap(it.display, other.surface);
}

static void contexts(void) {
    pbuffer first = open_with_hud(EGL_NO_CONTEXT), unshared = pbuffer_open(EGL_NO_CONTEXT);
    make_textures();
    // Ours, the overlay's font and its two pictures, the second of which comes a little later.
    const int textures = 20 + 3;
    while (live_textures() < textures) until_hud(unshared, 1);
    assert(eglDestroyContext(first.display, first.context));
    until_hud(unshared, 1);
    assert(live_textures() == textures);

    // What the overlay left in a share group, or on a dead surface, goes.
    for (int round = 0; round < 5; round++) {
        pbuffer shared = open_with_hud(unshared.context);
        assert(live_textures() > textures);
        pbuffer moved = {shared.display, shared.surface, unshared.context};
        use(moved);
        assert(eglDestroyContext(shared.display, shared.context));
        until_hud(moved, 1);
        use(unshared);
        assert(eglDestroySurface(shared.display, shared.surface));
        frame(unshared);
        assert(live_textures() == textures);
    }
}

static void terminations(void) {
    for (int round = 0; round < 4; round++) {
        pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
        make_textures();
        until_hud(it, 1);
        assert(live_textures() > 20);
        eglMakeCurrent(it.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        assert(eglTerminate(it.display));
    }
}

static void *draw_and_leave(void *unused) {
    pbuffer it = open_with_hud(EGL_NO_CONTEXT);
    for (int count = 0; count < 200; count++) frame(it);
    eglReleaseThread();
    return unused;
}

static void *exit_now(void *unused) {
    exit(unused != NULL);
}

static void damage(void) {
    PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC swap = (PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC)eglGetProcAddress("eglSwapBuffersWithDamageKHR");
    PFNEGLSETDAMAGEREGIONKHRPROC set_region = (PFNEGLSETDAMAGEREGIONKHRPROC)eglGetProcAddress("eglSetDamageRegionKHR");
    pbuffer it = open_with_hud(EGL_NO_CONTEXT);
    EGLint own[] = {300, 0, 5, 5}, age = 0;
    assert(set_region(it.display, it.surface, own, 1) && swap(it.display, it.surface, own, 1));
    // The app does not repaint under the overlay, which must not darken.
    int red = red_under_hud();
    for (int count = 0; count < 5; count++) assert(swap(it.display, it.surface, own, 1) && red_under_hud() == red);

    while (eglQuerySurface(it.display, it.surface, EGL_BUFFER_AGE_EXT, &age) && age != 2) frame(it);
    frame(it);
    raise(SIGUSR1);
    // From the very first frame without the overlay, the app repaints and presents where it was.
    for (int count = 0; count < 3; count++) {
        assert(eglQuerySurface(it.display, it.surface, EGL_BUFFER_AGE_EXT, &age) && age == 0);
        assert(swap(it.display, it.surface, own, 1));
    }
    until_hud(it, 0);
    raise(SIGUSR1);
    until_hud(it, 1);
}

static void linked(const char *library) {
    pbuffer it = open_with_hud(EGL_NO_CONTEXT);
    _Bool (*start)(const void *);
    *(void **)&start = dlsym(dlopen(library, RTLD_NOW), "tilescope_start");
    assert(start(NULL));
    for (int count = 0; count < 50; count++) {
        usleep(2000);
        frame(it);
        assert(red_under_hud() == 255);
    }
}

int main(int count, char **arguments) {
    assert(count >= 2);
    const char *what = arguments[1];
    pthread_t threads[3];
    if (strcmp(what, "bad-swaps") == 0) bad_swaps();
    else if (strcmp(what, "contexts") == 0) contexts();
    else if (strcmp(what, "terminations") == 0) terminations();
    else if (strcmp(what, "damage") == 0) damage();
    else if (strcmp(what, "linked") == 0) linked(arguments[2]);
    else if (strcmp(what, "threads") == 0) {
        for (int index = 0; index < 3; index++) pthread_create(&threads[index], NULL, draw_and_leave, NULL);
        for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
    } else if (strcmp(what, "fork") == 0) {
        pbuffer it = open_with_hud(EGL_NO_CONTEXT);
        for (int round = 0; round < 10; round++) {
            int status;
            if (fork() == 0) exit(7);
            frame(it);
            assert(wait(&status) > 0 && WEXITSTATUS(status) == 7);
        }
        until_hud(it, 1);
    } else if (strcmp(what, "hitch") == 0) {
        pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
        for (int left = 100; left > 0; left--, usleep(10000)) frame(it);
        // The command is what makes a frame late.
        assert(system(arguments[2]) == 0);
        for (int left = 20; left > 0; left--, usleep(10000)) frame(it);
    } else if (strcmp(what, "exec") == 0) {
        open_with_hud(EGL_NO_CONTEXT);
        execl(arguments[0], arguments[0], "fork", (char *)NULL);
        return 1;
    } else {
        // Exits from another thread after that many frames.
        pbuffer it = pbuffer_open(EGL_NO_CONTEXT);
        for (int left = atoi(what); left > 0; left--, usleep(1000)) frame(it);
        glFinish();
        pthread_create(&threads[0], NULL, exit_now, NULL);
        pthread_join(threads[0], NULL);
    }
    return 0;
}
