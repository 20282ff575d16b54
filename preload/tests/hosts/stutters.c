// Draws at about 60 FPS, and does what its first argument names in every 20th frame. It compiles as
// C and as C++. Any EINTR ends it. The second argument is how many seconds it runs for.
#include "../../../testing/kit/c/pbuffer.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#define PLANTED __attribute__((noinline)) static void
// The barrier keeps the call from being the function's last act, which would leave no frame.
#define CHECK(call) do { if ((call) < 0) { perror(#call); exit(1); } __asm__ volatile(""); } while (0)

enum { HITCH_MS = 150 };

static const char *what;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked, answered;
static int silent[2];
static volatile unsigned sink;

static int is(const char *name) {
    return strcmp(what, name) == 0;
}

__attribute__((always_inline)) static inline double now_ms(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

#define FOR_MS(ms) for (double end = now_ms(CLOCK_MONOTONIC) + (ms); now_ms(CLOCK_MONOTONIC) < end;)

#ifdef __cplusplus
namespace album {
#endif

PLANTED decode_cover(void) {
    for (double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + HITCH_MS; now_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (unsigned step = 0; step < 10000; step++) sink = sink * 31 + step;
}

PLANTED back_off(void) {
    CHECK(usleep(HITCH_MS * 1000));
}

PLANTED take_cache(void) {
    CHECK(pthread_mutex_lock(&lock));
    CHECK(pthread_mutex_unlock(&lock));
}

PLANTED fill_cache(void) {
    CHECK(pthread_mutex_lock(&lock));
    CHECK(sem_post(&answered));
    CHECK(usleep(HITCH_MS * 1000));
    CHECK(pthread_mutex_unlock(&lock));
}

PLANTED ask_server(int ms) {
    struct pollfd server = {silent[0], POLLIN, 0};
    CHECK(poll(&server, 1, ms));
}

PLANTED read_playlist(void) {
    char byte;
    CHECK(read(open("playlist", O_RDWR), &byte, 1));
}

#ifdef __cplusplus
}
using namespace album;
#endif

// Short stretches of work between every kind of wait that a signal would cut short.
PLANTED churn(void) {
    static int events = -1;
    if (events < 0) events = epoll_create1(0);
    FOR_MS(60) {
        struct timespec nap = {0, 20000};
        struct timeval doze = {0, 20};
        struct epoll_event event;
        FOR_MS(0.7) sink = sink + 1;
        CHECK(nanosleep(&nap, NULL));
        CHECK(select(0, NULL, NULL, NULL, &doze));
        CHECK(ppoll(NULL, 0, &nap, NULL));
        CHECK(epoll_wait(events, &event, 1, sink % 16 == 0));
    }
}

// The usual way to wait for a signal without a race.
PLANTED work_with_signals_blocked(void) {
    struct timespec nap = {0, 500000};
    sigset_t all, before;
    sigfillset(&all);
    FOR_MS(HITCH_MS) {
        pthread_sigmask(SIG_BLOCK, &all, &before);
        FOR_MS(0.5) sink = sink + 1;
        CHECK(ppoll(NULL, 0, &nap, &before));
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
}

// Its name is an event loop's, but a wait for a lock is no rest.
PLANTED wait_for_events(void) {
    struct pollfd server = {silent[0], POLLIN, 0};
    CHECK(pthread_mutex_lock(&lock) | sem_post(&answered));
    CHECK(poll(&server, 1, HITCH_MS));
    CHECK(pthread_mutex_unlock(&lock));
}

PLANTED hold_libcs_locks(int which) {
    FOR_MS(60) {
        if (which == 0) {
            void *plugin = dlopen("libresolv.so.2", RTLD_NOW);
            CHECK(plugin ? dlclose(plugin) : -1);
        } else if (which == 1) {
            void *volatile block = malloc(1 + sink++ * 4099 % 300000);
            free(block);
        } else {
            pid_t child = fork();
            if (child == 0) _exit(0);
            CHECK(waitpid(child, NULL, 0));
        }
    }
}

static void *load(void *unused) {
    prctl(PR_SET_NAME, "loader");
    for (;;) {
        CHECK(sem_wait(&asked));
        if (is("lock") || is("poller-holds-lock")) {
            if (is("lock")) fill_cache(); else wait_for_events();
            continue;
        }
        if (is("thread-computes")) decode_cover(); else back_off();
        CHECK(sem_post(&answered));
    }
    return unused;
}

// It is always up to something, and never the one that is waited for.
static void *tick(void *unused) {
    for (;;) CHECK(usleep(5000));
    return unused;
}

static void refuse_perf(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
}

static void on_urgent_data(int number) {
    _exit(number);
}

PLANTED show_album(int turn) {
    if (is("sandboxes-late") && turn == 3) refuse_perf();
    if (is("computes") || is("sandboxes-late") || is("owns-sigurg")) decode_cover();
    if (is("masks-signals")) work_with_signals_blocked();
    if (is("poller-holds-lock")) {
        CHECK(sem_post(&asked));
        CHECK(sem_wait(&answered));
        take_cache();
    }
    if (is("sleeps")) back_off();
    if (is("asks")) ask_server(HITCH_MS);
    if (is("asks-long")) ask_server(3000);
    if (is("freezes") && turn > 2) read_playlist();
    if (is("churns")) churn();
    if (is("churns")) hold_libcs_locks(turn % 3);
    if (is("lock") || strncmp(what, "thread-", 7) == 0) {
        CHECK(sem_post(&asked));
        CHECK(sem_wait(&answered));
    }
    if (is("lock")) take_cache();
    __asm__ volatile("");
}

PLANTED pause_for(int ms) {
    struct pollfd input = {silent[0], POLLIN, 0};
    CHECK(poll(&input, 1, ms));
}

int main(int count, char **arguments) {
    pthread_t thread;
    assert(count == 3);
    what = arguments[1];
    if (getenv("REFUSE_PERF")) refuse_perf();
    if (is("owns-sigurg")) signal(SIGURG, on_urgent_data);
    prctl(PR_SET_NAME, "gui");
    CHECK(pipe(silent) | sem_init(&asked, 0, 0) | sem_init(&answered, 0, 0));
    CHECK(pthread_create(&thread, NULL, load, NULL) | pthread_create(&thread, NULL, tick, NULL));
    pbuffer window = pbuffer_open(EGL_NO_CONTEXT);
    int frame = 0, period = is("churns") ? 6 : 20;
    FOR_MS(1e3 * atof(arguments[2])) {
        int is_turn = ++frame % period == 0 && frame > 40;
        pause_for(is("rests") && is_turn ? 600 : 16);
        if (is_turn) show_album(frame / period);
        glClear(GL_COLOR_BUFFER_BIT);
        eglSwapBuffers(window.display, window.surface);
    }
    return 0;
}
