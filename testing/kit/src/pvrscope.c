/* A stand-in for Imagination's PVRScope library, hazards included. pvrscope.rs drives it.
 * GENERATION is 'A' to 'E', or 'R' for E with the recent names. SCRIPT is a file that is followed
 * as it grows. A breach of the call protocol aborts. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ANY_GROUP 0xffffffffu
#define GROUPS 3
#define CORES 4
#define RENDERER 2
#define BOGUS_NS 2566532700000
#define HAS_OLD_NAMES (GENERATION <= 'B')
#define HAS_PROCESS_FPS (GENERATION >= 'E')
/* The driver hands over its data in pieces, so the list grows by only so much in one drain. */
#define NEW_PROCESSES_PER_DRAIN 8

#if GENERATION == 'A'
typedef bool Flag;
#else
typedef int Flag;
#endif

typedef struct { const char *name; Flag is_percentage; unsigned group; } Definition;
typedef struct { float *values; unsigned count, group; } Reading;
typedef struct {
    int event;
#if GENERATION == 'D'
    uint64_t time;
#else
    double time;
#endif
    unsigned pid;
} Packet;

enum Kind { LOAD, BUSY_TIME, FPS, SPM, CONSTANT };
typedef struct { char name[128]; bool is_percentage; unsigned group; enum Kind kind; int index; } Counter;
typedef struct { unsigned pid; int core; int64_t start_ns, end_ns, period_ns, booked_ns; bool has_begun; } Task;
typedef struct { unsigned pid, frames; } Process;

#define LIST(Type) struct { Type *items; unsigned count; }
/* A list doubles at each power of two, since copying is slow under valgrind. */
#define PUSH(list, ...) \
    ((list).items = (list).count & ((list).count - 1) ? (list).items \
         : realloc((list).items, (2 * (list).count + 1) * sizeof *(list).items), \
     (list).items[(list).count++] = (__VA_ARGS__))

typedef struct {
    pthread_t thread;
    FILE *script;
    int init_code, spm_pct, ends_to_lose;
    bool is_empty, is_bogus, is_recording, has_window;
    int64_t clock_offset_ns, window_start_ns, busy_ns[CORES];
    unsigned frames, group, wanted_group, listed_processes;
    LIST(Task) tasks;
    LIST(Process) processes;
    LIST(Counter) counters;
    LIST(Packet) packets;
    Packet *delivered;
    float *values;
} Context;

static int64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void require(bool is_kept, const char *rule) {
    if (!is_kept) {
        fprintf(stderr, "PVRScope protocol broken: %s\n", rule);
        abort();
    }
}

static void note(const char *call) {
    FILE *log = fopen(SCRIPT ".log", "a");
    if (log) {
        fprintf(log, "%s\n", call);
        fclose(log);
    }
}

static void add_counter(Context *c, const char *name, unsigned group, enum Kind kind, int index) {
    Counter counter = {"", kind == LOAD || kind == SPM, group, kind, index};
    bool has_prefix = GENERATION == 'R' && !(kind == FPS && index >= 0);
    const char *prefix = has_prefix ? "GPU PowerVR SeriesBXM, BXM-8-256, Device 0/" : "";
    snprintf(counter.name, sizeof counter.name, "%s%.80s", prefix, name);
    PUSH(c->counters, counter);
}

static void add_shared_counters(Context *c, unsigned group) {
    static const char *cores[] = {"Compute", GENERATION == 'R' ? "Geometry " : "Tiler", "Renderer",
                                  GENERATION == 'R' ? "TDM" : "2D"};
    char name[80];
    add_counter(c, "Frames per second (FPS)", group, FPS, -1);
    for (unsigned i = 0; HAS_PROCESS_FPS && i < c->listed_processes; i++) {
        const char *format = GENERATION == 'R'
            ? "Processes/PID %u (-)/Frames per second (FPS) @PIDDRIVERCONTEXTSTR@"
            : "%u: Frames per second (FPS)";
        snprintf(name, sizeof name, format, c->processes.items[i].pid);
        add_counter(c, name, group, FPS, (int)i);
    }
    for (int core = 0; core < CORES; core++) {
        snprintf(name, sizeof name, HAS_OLD_NAMES ? "GPU task load: %s" : "%s active", cores[core]);
        add_counter(c, name, group, LOAD, core);
        snprintf(name, sizeof name, HAS_OLD_NAMES ? "GPU task time: %s" : "%s time", cores[core]);
        add_counter(c, name, group, BUSY_TIME, core);
    }
    add_counter(c, HAS_OLD_NAMES ? "SPM" : "SPM active", group, SPM, 0);
}

/* The names move, so one that was kept from an earlier list dangles. */
static void list_counters(Context *c) {
    static const char *names[GROUPS] = {"Tiler load", "Overdraw", "Cycles per pixel"};
    free(c->counters.items);
    c->counters.items = NULL;
    c->counters.count = 0;
    for (unsigned group = 0; group < GROUPS && !c->is_empty; group++) {
        add_counter(c, names[group], group, CONSTANT, 7 + (int)group);
        if (!HAS_OLD_NAMES || group == 0) add_shared_counters(c, HAS_OLD_NAMES ? ANY_GROUP : group);
    }
}

static void emit(Context *c, int event, int64_t time_ns, unsigned pid) {
    int64_t time_us = (time_ns + c->clock_offset_ns) / 1000;
    if (c->is_recording) PUSH(c->packets, (Packet){event, GENERATION == 'D' ? time_us : time_us / 1e6, pid});
}

static void follow_script(Context *c, int64_t now) {
    char line[160], word[16];
    clearerr(c->script);
    while (fgets(line, sizeof line, c->script)) {
        if (!strchr(line, '\n')) {
            fseek(c->script, -(long)strlen(line), SEEK_CUR);
            return;
        }
        long long a = 0, b = 0, from = 0, length = 0, period = 0;
        sscanf(line, "%15s %lld %lld %lld %lld %lld", word, &a, &b, &from, &length, &period);
        if (!strcmp(word, "soon")) from += now;
        if (!strcmp(word, "every")) from += (now / period + 1) * period;
        if (length) PUSH(c->tasks, (Task){a, b, from, from + length, period, from, false});
        if (!strcmp(word, "init_code")) c->init_code = a;
        if (!strcmp(word, "spm")) c->spm_pct = a;
        if (!strcmp(word, "clock_offset")) c->clock_offset_ns = a;
        if (!strcmp(word, "lose_ends")) c->ends_to_lose = a;
        if (!strcmp(word, "bogus")) c->is_bogus = true;
        if (!strcmp(word, "empty")) {
            c->is_empty = a;
            list_counters(c);
        }
    }
}

static Process *find_process(Context *c, unsigned pid) {
    for (unsigned i = 0; i < c->processes.count; i++)
        if (c->processes.items[i].pid == pid) return &c->processes.items[i];
    PUSH(c->processes, (Process){pid, 0});
    return &c->processes.items[c->processes.count - 1];
}

/* Returns whether the task is over. Each renderer task is a frame. */
static bool run(Context *c, Task *task, int64_t now) {
    while (task->start_ns <= now) {
        if (!task->has_begun) {
            bool is_bogus = c->is_bogus && task->core == RENDERER;
            for (int core = 0; is_bogus && core < CORES; core++) c->busy_ns[core] += BOGUS_NS;
            c->is_bogus &= !is_bogus;
            emit(c, 2 * task->core, task->start_ns, task->pid);
            /* Until the packets are sorted, a bogus one is marked by a negative event. */
            if (is_bogus && c->is_recording) c->packets.items[c->packets.count - 1].event *= -1;
        }
        task->has_begun = true;
        Process *process = find_process(c, task->pid);
        int64_t until_ns = task->end_ns < now ? task->end_ns : now;
        c->busy_ns[task->core] += until_ns - task->booked_ns;
        task->booked_ns = until_ns;
        if (task->end_ns > now) return false;
        if (c->ends_to_lose > 0) c->ends_to_lose--;
        else emit(c, 2 * task->core + 1, task->end_ns, task->pid);
        process->frames += task->core == RENDERER;
        c->frames += task->core == RENDERER;
        if (!task->period_ns) return true;
        task->booked_ns = task->start_ns += task->period_ns;
        task->end_ns += task->period_ns;
        task->has_begun = false;
    }
    return false;
}

static int64_t drain(Context *c) {
    require(pthread_equal(c->thread, pthread_self()), "a call from a second thread");
    int64_t now = now_ns();
    follow_script(c, now);
    for (unsigned i = c->tasks.count; i-- > 0;)
        if (run(c, &c->tasks.items[i], now)) c->tasks.items[i] = c->tasks.items[--c->tasks.count];
    unsigned unlisted = c->processes.count - c->listed_processes;
    c->listed_processes += unlisted < NEW_PROCESSES_PER_DRAIN ? unlisted : NEW_PROCESSES_PER_DRAIN;
    if (unlisted) list_counters(c);
    c->has_window &= c->group == c->wanted_group;
    c->group = c->wanted_group;
    return now;
}

static float value(const Context *c, const Counter *counter, double window_s) {
    int index = counter->index;
    switch (counter->kind) {
    case LOAD: return c->busy_ns[index] / 1e7 / window_s;
    case BUSY_TIME: return c->busy_ns[index] / 1e9;
    case FPS: return (index < 0 ? c->frames : c->processes.items[index].frames) / window_s;
    case SPM: return c->spm_pct;
    default: return index;
    }
}

/* It trusts the buffer to be large enough. A reading without a true window is a plausible lie. */
static Flag read_counters(Context *c, Reading *reading) {
    int64_t now = drain(c);
    if (!reading || now == c->window_start_ns) return 0;
    require(reading->values == c->values, "a buffer that is not the library's");
    reading->count = 0;
    reading->group = c->group;
    for (unsigned i = 0; reading->values && i < c->counters.count; i++) {
        const Counter *counter = &c->counters.items[i];
        if (counter->group != c->group && counter->group != ANY_GROUP) continue;
        double window_s = (now - c->window_start_ns) / 1e9;
        reading->values[reading->count++] = c->has_window ? value(c, counter, window_s) : 99.25f;
    }
    c->has_window = true;
    c->window_start_ns = now;
    c->frames = 0;
    memset(c->busy_ns, 0, sizeof c->busy_ns);
    for (unsigned i = 0; i < c->processes.count; i++) c->processes.items[i].frames = 0;
    return 1;
}

const char *PVRScopeGetDescription(void) {
    static const char *descriptions[] = {
        "PVRScope", "PVRScopeDeveloper v14.93", "PVRScopeDeveloper v14.111.1",
        "PVRScopeDeveloper v14.141.1", "PVRScopeDeveloper v14.147"};
    return descriptions[GENERATION == 'R' ? 0 : GENERATION - 'A'];
}

void PVRScopeDeInitialise(Context **context, Definition **definitions, Reading *reading) {
    Context *c = *context;
    fclose(c->script);
    void *owned[] = {c->tasks.items, c->processes.items, c->counters.items, c->packets.items,
                     c->delivered, definitions ? *definitions : NULL, reading ? reading->values : NULL, c};
    for (unsigned i = 0; i < sizeof owned / sizeof *owned; i++) free(owned[i]);
    *context = NULL;
    if (definitions) *definitions = NULL;
    if (reading) reading->values = NULL;
    note("close");
}

int PVRScopeInitialise(Context **context) {
    Context *c = *context = calloc(1, sizeof *c);
    c->thread = pthread_self();
    c->script = fopen(SCRIPT, "r");
    require(c->script, "no script");
    c->group = c->wanted_group = GROUPS - 1;
    follow_script(c, now_ns());
    list_counters(c);
    int code = c->init_code;
    if (code) PVRScopeDeInitialise(context, NULL, NULL);
    return code;
}

Flag PVRScopeGetCounters(Context *c, unsigned *count, Definition **definitions, Reading *reading) {
    require(reading->values == c->values, "a buffer that is not the library's");
    if (GENERATION >= 'E') {
        free(*definitions);
        free(reading->values);
    } else if (*definitions) {
        note("leak");
    }
    *count = c->counters.count;
    *definitions = malloc(*count * sizeof **definitions);
    reading->values = c->values = malloc(*count * sizeof *c->values);
    /* The padding after the first generation's bool is not zero. */
    memset(*definitions, 0xee, *count * sizeof **definitions);
    for (unsigned i = 0; i < *count; i++) {
        (*definitions)[i].name = c->counters.items[i].name;
        (*definitions)[i].is_percentage = c->counters.items[i].is_percentage;
        (*definitions)[i].group = c->counters.items[i].group;
    }
    return 1;
}

#if GENERATION == 'A'
Flag PVRScopeReadCountersThenSetGroup(Context *c, Reading *reading, unsigned time_us, unsigned group) {
    require(!reading || (unsigned)(now_ns() / 1000) - time_us < 60000000, "a time that is not in us");
    Flag result = read_counters(c, reading);
    if (group != ANY_GROUP) c->wanted_group = group;
    return result;
}
#else
Flag PVRScopeReadCounters(Context *c, Reading *reading) { return read_counters(c, reading); }

void PVRScopeSetGroup(Context *c, unsigned group) { c->wanted_group = group; }

unsigned PVRScopeFindStandardCounter(void) {
    require(false, "a call whose arguments differ between generations");
    return ANY_GROUP;
}
#endif

#if GENERATION >= 'D'
/* By time, and ends before begins. */
static int compare_packets(const void *left, const void *right) {
    const Packet *a = left, *b = right;
    return a->time != b->time ? (a->time < b->time ? -1 : 1) : abs(b->event) % 2 - abs(a->event) % 2;
}

const Packet *PVRScopeReadTimingData(Context *c, unsigned *count) {
    drain(c);
    c->is_recording = true;
    free(c->delivered);
    c->delivered = c->packets.items;
    *count = c->packets.count;
    c->packets.items = NULL;
    c->packets.count = 0;
    if (*count) qsort(c->delivered, *count, sizeof(Packet), compare_packets);
    for (unsigned i = 0; i < *count; i++)
        if (c->delivered[i].event < 0) c->delivered[i] = (Packet){2 * RENDERER, 0, c->delivered[i].pid};
    return c->delivered;
}
#endif
