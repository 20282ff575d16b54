// Presents one surface in the way that its argument names, and prints how many frames it made.
#include "../../../testing/kit/c/pbuffer.h"
#include <GLES2/gl2ext.h>
#include <dlfcn.h>
#include <setjmp.h>

static int frames, is_repaint_in_clear = 1;
static pbuffer it;
static PFNGLCLEARPROC clear = glClear;

static int live_textures(void) {
    int count = 0;
    for (GLuint name = 1; name < 50; name++) count += glIsTexture(name);
    return count;
}

// Returns whether the HUD is in it.
static int frame(void) {
    GLubyte pixel[4];
    usleep(2000);
    glClearColor(1, 1, 1, 1);
    clear(GL_COLOR_BUFFER_BIT);
    int textures = live_textures();
    assert(eglSwapBuffers(it.display, it.surface));
    frames++;
    // The overlay makes its textures in a repaint, which belongs in the clear if that is seen.
    assert(!is_repaint_in_clear || live_textures() == textures);
    glReadPixels(8, PBUFFER_HEIGHT - 16, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    return pixel[0] < 128;
}

static EGLContext new_context(void) {
    const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    return eglCreateContext(it.display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
}

// A context's first frame gets the overlay's objects at its swap.
static void use(EGLContext context, int is_new) {
    assert(eglMakeCurrent(it.display, it.surface, it.surface, context));
    frames += is_new && eglSwapBuffers(it.display, it.surface);
}

// The C library's own dlsym leads past Tilescope.
static void *unhooked(const char *name) {
    void *(*look_up)(void *, const char *);
    *(void **)&look_up = dlsym(dlopen("libc.so.6", RTLD_NOW), "dlsym");
    return look_up(dlopen("libGLESv2.so.2", RTLD_NOW), name);
}

static int red_under_hud(PFNGLREADPIXELSPROC read_pixels) {
    GLubyte pixel[4];
    read_pixels(8, PBUFFER_HEIGHT - 16, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    return pixel[0];
}

static void fence(void) {
    assert(eglDestroySync(it.display, eglCreateSync(it.display, EGL_SYNC_FENCE, NULL)));
}

// A frame as on KMS. Returns whether the HUD came before its last fence.
static int fenced_frame(int passes, int reads_back) {
    PFNGLREADPIXELSPROC peek;
    *(void **)&peek = unhooked("glReadPixels");
    fence();
    while (passes--) {
        glClear(GL_COLOR_BUFFER_BIT);
        fence();
    }
    int fenced = red_under_hud(reads_back ? glReadPixels : peek);
    assert(eglSwapBuffers(it.display, it.surface));
    frames++;
    int shown = red_under_hud(peek);
    // It is there, and only once.
    assert(shown < 128 && (fenced == 255 || fenced == shown));
    return fenced < 128;
}

static jmp_buf escape;

static void jump(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const GLchar *text, const void *user) {
    (void)source, (void)id, (void)severity, (void)length, (void)text, (void)user;
    if (type == GL_DEBUG_TYPE_ERROR_KHR) longjmp(escape, 1);
}

static int draw_deep_in_the_stack(void) {
    volatile char depth[8192] = {1};
    glDrawArrays(GL_POINTS, 0, 1);
    return frame() && depth[0];
}

int main(int count, char **arguments) {
    assert(count == 2);
    const char *what = arguments[1];
    it = pbuffer_open(EGL_NO_CONTEXT);
    if (strcmp(what, "unseen") == 0) {
        *(void **)&clear = unhooked("glClear");
        is_repaint_in_clear = 0;
    }
    if (strcmp(what, "unasked") == 0) {
        while (frames < 200) assert(!frame() && live_textures() == 0);
    } else {
        while (!frame()) {}
    }
    if (strcmp(what, "scenes") == 0) {
        for (int scene = 0; scene < 3; scene++) {
            assert(eglDestroyContext(it.display, it.context));
            use(it.context = new_context(), 1);
            assert(frame());
        }
    } else if (strcmp(what, "turns") == 0) {
        EGLContext pair[] = {it.context, new_context()};
        for (int turn = 1; turn < 200; turn++) {
            use(pair[turn % 2], turn == 1);
            assert(frame());
        }
    } else if (strcmp(what, "longjmp") == 0) {
        glEnable(GL_DEBUG_OUTPUT_KHR);
        glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS_KHR);
        ((PFNGLDEBUGMESSAGECALLBACKKHRPROC)eglGetProcAddress("glDebugMessageCallbackKHR"))(jump, NULL);
        if (!setjmp(escape)) glDrawArrays(0x1234, 0, 1);
        // The first clear is missed too, so a repaint may come at the swap.
        is_repaint_in_clear = 0;
        assert(draw_deep_in_the_stack() && draw_deep_in_the_stack());
    } else if (strcmp(what, "fences") == 0) {
        for (int turn = 0; turn < 20; turn++) assert(!fenced_frame(1, 1));
        for (int passes = 1; passes <= 3; passes++) {
            for (int turn = 0; turn < 20; turn++) assert(fenced_frame(passes, 0) == (turn >= 3));
        }
    } else if (strcmp(what, "scratch") == 0) {
        EGLSurface own = it.surface;
        it.surface = pbuffer_open(it.context).surface;
        use(eglGetCurrentContext(), 1);
        glDrawArrays(GL_POINTS, 0, 1);
        assert(eglDestroySurface(it.display, it.surface));
        it.surface = own;
        use(it.context, 0);
        assert(frame());
    }
    printf("%d\n", frames);
    return 0;
}
