// Tilescope in a GLFW app. F1 hides and shows the overlay. CMakeLists.txt builds it.
#define GLFW_INCLUDE_ES2
#include <GLFW/glfw3.h>
#include <cmath>
#include <cstdio>
#include <tilescope.h>

static tilescope_overlay *overlay;

// Returns whether the overlay took the event.
static bool offer(GLFWwindow *window, uint32_t kind, double lines = 0, uint32_t character = 0) {
    double x, y;
    int width, window_width;
    glfwGetCursorPos(window, &x, &y);
    glfwGetFramebufferSize(window, &width, nullptr);
    glfwGetWindowSize(window, &window_width, nullptr);
    const double pixels_per_unit = double(width) / window_width;
    const tilescope_input input{sizeof input, kind, float(x * pixels_per_unit), float(y * pixels_per_unit),
                                float(lines), character, 0};
    return tilescope_overlay_input(overlay, &input);
}

static void connect_input(GLFWwindow *window) {
    glfwSetCursorPosCallback(window, [](GLFWwindow *from, double, double) { offer(from, TILESCOPE_POINTER_MOVED); });
    glfwSetScrollCallback(window, [](GLFWwindow *from, double, double lines) { offer(from, TILESCOPE_SCROLL, lines); });
    glfwSetCharCallback(window, [](GLFWwindow *from, unsigned typed) { offer(from, TILESCOPE_TEXT, 0, typed); });
    glfwSetMouseButtonCallback(window, [](GLFWwindow *from, int button, int action, int) {
        const uint32_t kind = action == GLFW_PRESS ? TILESCOPE_POINTER_DOWN : TILESCOPE_POINTER_UP;
        if (button == GLFW_MOUSE_BUTTON_LEFT && !offer(from, kind) && action == GLFW_PRESS) tilescope_mark("click");
    });
    glfwSetKeyCallback(window, [](GLFWwindow *from, int key, int, int action, int) {
        if (action != GLFW_PRESS) return;
        if (key == GLFW_KEY_F1) tilescope_toggle();
        if (key == GLFW_KEY_BACKSPACE) offer(from, TILESCOPE_TEXT, 0, '\b');
        if (key == GLFW_KEY_ENTER) offer(from, TILESCOPE_TEXT, 0, '\n');
    });
}

static void draw_scene() {
    TILESCOPE_BLOCK("scene");
    TILESCOPE_GPU_BLOCK(overlay, "clear");
    glClearColor(0.5f + 0.3f * float(std::sin(glfwGetTime())), 0.2f, 0.7f, 1.0f);
    glClear(GL_COLOR_BUFFER_BIT);
}

int main() {
    glfwInit();
    glfwWindowHint(GLFW_CLIENT_API, GLFW_OPENGL_ES_API);
    glfwWindowHint(GLFW_CONTEXT_CREATION_API, GLFW_EGL_CONTEXT_API);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 2);
    GLFWwindow *window = glfwCreateWindow(640, 400, "Tilescope with GLFW", nullptr, nullptr);
    if (!window) {
        std::fputs("no OpenGL ES window\n", stderr);
        return 1;
    }
    glfwMakeContextCurrent(window);
    overlay = tilescope_overlay_new([](const char *name) { return reinterpret_cast<void *>(glfwGetProcAddress(name)); });
    connect_input(window);

    while (!glfwWindowShouldClose(window)) {
        tilescope_overlay_begin_frame(overlay, nullptr);
        draw_scene();
        int width, height;
        glfwGetFramebufferSize(window, &width, &height);
        const tilescope_target target{sizeof target, uint32_t(width), uint32_t(height), 0, 0};
        tilescope_overlay_draw(overlay, &target);
        glfwSwapBuffers(window);
        glfwWaitEventsTimeout(0.01);
    }
    tilescope_overlay_destroy(overlay);
    glfwTerminate();
}
