// Changes the log callback while other threads are in it, and from inside it.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <tilescope.h>
#include <unistd.h>

static int retired[50], calls[50], is_done;

static void slow(const char *message, void *user) {
    int *is_retired = user;
    (void)message;
    __atomic_fetch_add(&calls[is_retired - retired], 1, __ATOMIC_SEQ_CST);
    usleep(1000);
    assert(!__atomic_load_n(is_retired, __ATOMIC_SEQ_CST));
}

static void once(const char *message, void *user) {
    (void)message, (void)user;
    tilescope_set_log(NULL, NULL);
    puts("once");
}

// Each is logged.
static void refuse_a_tunable(void) {
    tilescope_tunable_free(tilescope_tunable_int("", 0, 0, 1));
}

static void *complain(void *unused) {
    while (!__atomic_load_n(&is_done, __ATOMIC_SEQ_CST)) refuse_a_tunable(), usleep(200);
    return unused;
}

int main(void) {
    pthread_t thread;
    tilescope_set_log(slow, &retired[0]);
    pthread_create(&thread, NULL, complain, NULL);
    for (int old = 0; old < 49; old++) {
        while (!__atomic_load_n(&calls[old], __ATOMIC_SEQ_CST)) usleep(100);
        tilescope_set_log(slow, &retired[old + 1]);
        __atomic_store_n(&retired[old], 1, __ATOMIC_SEQ_CST);
    }
    __atomic_store_n(&is_done, 1, __ATOMIC_SEQ_CST);
    pthread_join(thread, NULL);
    tilescope_set_log(once, NULL);
    refuse_a_tunable();
    refuse_a_tunable();
    return 0;
}
