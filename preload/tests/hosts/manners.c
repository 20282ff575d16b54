// Treats its process in the way that its argument names, as if it were alone in it.
#include "../../../testing/kit/c/pbuffer.h"
#include <dirent.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MOST_FILES = 900 };

static pbuffer it;

// Returns whether the HUD is in it.
static int frame(void) {
    GLubyte pixel[4];
    usleep(2000);
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    assert(eglSwapBuffers(it.display, it.surface));
    glReadPixels(8, PBUFFER_HEIGHT - 16, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    return pixel[0] < 128;
}

static void until_hud(void) {
    while (!frame()) {}
}

static int is_ours(const char *thread) {
    char path[300], name[4] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    int is_named = fgets(name, sizeof name, file) && strcmp(name, "ts-") == 0;
    fclose(file);
    return is_named;
}

// Real time and a raised priority need a privilege, and the core does not.
static void pinned(void) {
    cpu_set_t given, one, found;
    sched_getaffinity(0, sizeof given, &given);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert(sched_setaffinity(0, sizeof one, &one) == 0);
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 5});
    setpriority(PRIO_PROCESS, 0, -5);
    until_hud();
    int ours = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(threads));) {
        if (!is_ours(entry->d_name)) continue;
        int id = atoi(entry->d_name);
        ours++;
        assert(sched_getaffinity(id, sizeof found, &found) != 0 || CPU_EQUAL(&found, &given));
        assert(sched_getscheduler(id) != SCHED_FIFO && getpriority(PRIO_PROCESS, id) >= -1);
    }
    assert(ours >= 3);
}

static void traps(void) {
    const int trapped = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    glClear(GL_COLOR_BUFFER_BIT);
    glFinish();
    feenableexcept(trapped);
    fesetround(FE_UPWARD);
    until_hud();
    for (int count = 0; count < 200; count++) assert(frame());
    assert(fegetexcept() == trapped && fegetround() == FE_UPWARD);
}

static void closes(void) {
    until_hud();
    while (access("run.sock", F_OK) != 0) frame();
    for (int number = 3; number < 1024; number++) close(number);
    int files[MOST_FILES];
    for (int index = 0; index < MOST_FILES; index++) assert((files[index] = open("own", O_RDWR | O_CREAT, 0600)) >= 0);
    for (int count = 0; count < 300; count++) assert(frame());
    for (int index = 0; index < MOST_FILES; index++) assert(lseek(files[index], 0, SEEK_END) == 0);
}

static int count_descriptors_of_ours(void) {
    int count = 0;
    struct stat capture, file;
    assert(stat("run.tsc", &capture) == 0);
    for (int number = 3; number < 1024; number++) {
        count += fstat(number, &file) == 0 && (S_ISSOCK(file.st_mode) || file.st_ino == capture.st_ino);
    }
    return count;
}

static void forks(void) {
    until_hud();
    while (access("run.sock", F_OK) != 0 || count_descriptors_of_ours() < 4) frame();
    for (int count = 0; count < 50; count++) frame();
    if (fork() == 0) _exit(count_descriptors_of_ours());
    int status;
    assert(wait(&status) > 0 && status == 0);
}

static void daemonises(void) {
    until_hud();
    if (fork() != 0) exit(wait(NULL) < 0);
    for (int count = 0; count < 3; count++) eglSwapBuffers(it.display, EGL_NO_SURFACE);
    _exit(0);
}

static void broken_stderr(void) {
    int ends[2];
    sigset_t pending;
    assert(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], 2) == 2);
    signal(SIGPIPE, SIG_DFL);
    until_hud();
    assert(sigpending(&pending) == 0 && !sigismember(&pending, SIGPIPE));
}

static long address_space_mib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%ld", &pages) == 1 && fclose(file) == 0);
    return pages * getpagesize() >> 20;
}

static void limited(int spare_mib) {
    glClear(GL_COLOR_BUFFER_BIT);
    glFinish();
    assert(setrlimit(RLIMIT_AS, &(struct rlimit){(address_space_mib() + spare_mib) << 20, RLIM_INFINITY}) == 0);
    int is_shown = 0;
    for (int count = 0; count < (spare_mib < 100 ? 100 : 10000) && !is_shown; count++) is_shown = frame();
    printf("%s\n", is_shown ? "shown" : "absent");
}

static void *draw_with_a_cancel_pending(void *frames_before) {
    assert(eglMakeCurrent(it.display, it.surface, it.surface, it.context));
    for (int left = atoi(frames_before); left > 0; left--) frame();
    pthread_cancel(pthread_self());
    for (;;) {
        glClear(GL_COLOR_BUFFER_BIT);
        eglSwapBuffers(it.display, it.surface);
        pthread_testcancel();
    }
}

static void cancels(char *frames_before) {
    pthread_t thread;
    eglReleaseThread();
    assert(pthread_create(&thread, NULL, draw_with_a_cancel_pending, frames_before) == 0);
    _exit(pthread_join(thread, NULL));
}

static void reserves(void) {
    for (int count = 0; count < 3; count++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glFinish();
    }
    long before_mib = address_space_mib();
    until_hud();
    printf("%ld", address_space_mib() - before_mib);
}

int main(int count, char **arguments) {
    assert(count >= 2);
    const char *what = arguments[1];
    it = pbuffer_open(EGL_NO_CONTEXT);
    if (strcmp(what, "pinned") == 0) pinned();
    if (strcmp(what, "traps") == 0) traps();
    if (strcmp(what, "closes") == 0) closes();
    if (strcmp(what, "forks") == 0) forks();
    if (strcmp(what, "daemonises") == 0) daemonises();
    if (strcmp(what, "broken-stderr") == 0) broken_stderr();
    if (strcmp(what, "cancels") == 0) cancels(arguments[2]);
    if (strcmp(what, "reserves") == 0) reserves();
    if (strcmp(what, "limited") == 0) limited(atoi(arguments[2]));
    if (strcmp(what, "ends-its-thread") == 0) {
        until_hud();
        eglReleaseThread();
        eglTerminate(it.display);
        pthread_exit(NULL);
    }
    return 0;
}
