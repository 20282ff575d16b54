/* Behaves like PVRScopeComms, and writes each call as a line. Beside the library, `script` says
 * whether a `server` is there and its `delay_ms`, and `edit` holds an item's index and its data. */

#include "double.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <unistd.h>

typedef struct {
    char name[128];
    unsigned counters;
    pid_t thread;
} connection;
typedef struct {
    const char *name;
    unsigned length;
} counter;
typedef struct {
    const char *name;
    unsigned length, kind;
    const char *data;
    unsigned data_length;
} item;

static char calls[4096], edit[4096];

__attribute__((constructor)) static void find_files(void) {
    Dl_info place;
    dladdr(calls, &place);
    snprintf(script, sizeof script, "%s.script", place.dli_fname);
    snprintf(calls, sizeof calls, "%s.calls", place.dli_fname);
    snprintf(edit, sizeof edit, "%s.edit", place.dli_fname);
    (void)scripted_at;
}

static void note(connection *it, const char *format, ...) {
    va_list arguments;
    FILE *file = fopen(calls, "ae");
    if (it->thread != gettid()) abort();
    va_start(arguments, format);
    fprintf(file, "%s|", it->name);
    vfprintf(file, format, arguments);
    fputc('\n', file);
    va_end(arguments);
    fclose(file);
}

static int send(connection *it, const char *what, const char *text, unsigned length) {
    int has_server = scripted("server", 0);
    usleep(1000 * scripted("delay_ms", 0));
    note(it, "%s%s%.*s", has_server ? "" : "unheard ", what, length, text);
    return has_server;
}

int PVRScopeInitialise(void) { abort(); }
void pplWaitForConnection(void) { abort(); }

connection *pplInitialise(const char *name, unsigned length) {
    connection *it = calloc(1, sizeof *it);
    snprintf(it->name, sizeof it->name, "%.*s", length, name);
    it->thread = gettid();
    note(it, "open");
    return it;
}
void pplShutdown(connection *it) {
    note(it, "close");
    free(it);
}
int pplSendMark(connection *it, const char *text, unsigned length) { return send(it, "mark ", text, length); }
int pplSendProcessingBegin(connection *it, const char *name, unsigned length, unsigned frame) {
    char what[32];
    snprintf(what, sizeof what, "begin %u ", frame);
    return send(it, what, name, length);
}
int pplSendProcessingEnd(connection *it) { return send(it, "end", "", 0); }
int pplSendFlush(connection *it) {
    note(it, "flush");
    return 1;
}
int pplCountersCreate(connection *it, const counter *list, unsigned count) {
    for (unsigned index = 0; index < count; index++) note(it, "counter %u %.*s", index, list[index].length, list[index].name);
    it->counters = count;
    return 1;
}
int pplCountersUpdate(connection *it, const unsigned *values) {
    char text[1024] = "";
    for (unsigned index = 0; index < it->counters; index++) sprintf(text + strlen(text), " %u", values[index]);
    return send(it, "values", text, strlen(text));
}
int pplLibraryCreate(connection *it, const item *list, unsigned count) {
    for (const item *at = list; at < list + count; at++) {
        char data[1024] = "";
        for (unsigned index = 0; index < at->data_length; index++) sprintf(data + 2 * index, "%02x", at->data[index] & 255);
        note(it, "item %.*s %u %s", at->length, at->name, at->kind, data);
    }
    return 1;
}
int pplLibraryDirtyGetFirst(connection *it, unsigned *index, unsigned *length, const char **data) {
    static char bytes[256];
    FILE *file = fopen(edit, "re");
    if (!file) return 0;
    /* The data is not aligned, and the library does not say that it is. */
    *length = fread(bytes, 1, sizeof bytes, file) - 1;
    *index = bytes[0], *data = bytes + 1;
    fclose(file);
    unlink(edit);
    note(it, "edit");
    return 1;
}
