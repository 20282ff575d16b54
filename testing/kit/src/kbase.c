/* Preloaded, this answers ioctls on any dev/mali0 that has a mali0.script beside it, as Arm's
 * kernel driver does. A reader is a memory file, so that the real mmap serves. One is open at a time.
 *
 * The script gives: gpu_id, major, minor, l2_slices, bus_log2_bits; the errors version_errno,
 * setup_errno and dump_errno; and for each sample its sample_ns, clock_cycles, states, flags,
 * item_version, the counters front_end.N and memory.N, and the bits to clear in each block's
 * header, switched_off. */

#include "double.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct version { uint16_t major, minor; };
struct get_properties { uint64_t buffer; uint32_t size, flags; };
struct vinstr_setup { uint32_t buffers, front_end, shader, tiler, memory; };
struct vinstr_sample { uint64_t time_ns; uint32_t event, buffer; };
struct prfcnt_list { uint32_t item_size, count; uint64_t items; };
union prfcnt_setup {
    struct { uint32_t count, item_size; uint64_t items; } in;
    struct { uint32_t item_size, mapping_size; } out;
};
struct header { uint16_t type, version; };
struct request {
    struct header header;
    union {
        struct { uint8_t mode, pad[7]; uint64_t period_ns; } mode;
        struct { uint8_t block, set, pad[6]; uint64_t mask[2]; } enable;
    };
};
struct metadata {
    struct header header;
    union {
        struct { uint64_t start_ns, end_ns, sequence, user_data; uint32_t flags, pad; } sample;
        struct { uint32_t domains, pad; uint64_t cycles[4]; } clocks;
        struct { uint8_t type, index, set, pad; uint32_t states, offset, pad_after; } block;
    };
};
struct command { uint16_t code, pad[3]; uint64_t user_data; };
struct access { uint64_t sequence, offset; };

enum { FRONT_END, TILER, MEMORY, SHADER, BLOCK_TYPES };
/* How far an open node has come. It is kept as the file's position, which each open has anew. */
enum { NEEDS_VERSION, NEEDS_FLAGS, READY };
/* Four cores, with a hole among them. */
enum { CORE_MASK = 0x1b, CORE_SLOTS = 5, PRFCNT_BUFFERS = 4, MAX_ITEMS = 32 };

static struct {
    ino_t inode;
    uint8_t *buffers;
    int is_prfcnt, is_started;
    uint64_t masks[BLOCK_TYPES][2];
    unsigned buffer_count, buffer_size, written, fetched, returned;
} reader;
static uint64_t now_ns = 5000000000;
static int was_listed;

static int is_csf(void) { return scripted("major", 0) < 10; }

static int is_at_least(unsigned job_manager_minor, unsigned csf_minor) {
    return scripted("minor", 0) >= (is_csf() ? csf_minor : job_manager_minor);
}

static unsigned block_values(void) { return (scripted("gpu_id", 0) >> 28 & 0xf) > 10 ? 128 : 64; }

static unsigned instances(int type) {
    return type == MEMORY ? scripted("l2_slices", 2) : type == SHADER ? CORE_SLOTS : 1;
}

static unsigned block_count(void) { return 2 + instances(MEMORY) + instances(SHADER); }

static int is_enabled(int type, unsigned index) { return reader.masks[type][index / 64] >> index % 64 & 1; }

/* Counters that the script does not name count too, so that a wrong index shows. */
static uint64_t counter(int type, unsigned index) {
    static const char *const names[] = {"front_end", "tiler", "memory", "shader"};
    if (!is_enabled(type, index)) return 0;
    if (index != 2) return scripted_at(names[type], index, 1000003 * index);
    uint64_t fours = 0;
    for (unsigned at = 0; at < 128; at++) fours |= (uint64_t)is_enabled(type, at) << at / 4;
    return fours & ~scripted("switched_off", 0);
}

static int open_reader(int is_prfcnt, unsigned count, unsigned size, uint64_t masks[][2]) {
    if (scripted("setup_errno", 0)) return -(int)scripted("setup_errno", 0);
    int file = memfd_create("kbase-reader", MFD_CLOEXEC);
    struct stat status;
    if (file < 0 || ftruncate(file, count * size) || fstat(file, &status)) abort();
    memset(&reader, 0, sizeof reader);
    reader.inode = status.st_ino;
    reader.buffers = mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    reader.is_prfcnt = is_prfcnt;
    reader.buffer_count = count;
    reader.buffer_size = size;
    memcpy(reader.masks, masks, sizeof reader.masks);
    return file;
}

static int get_properties(const struct get_properties *wanted) {
    const struct { uint32_t id, size_log2; uint64_t value; } all[] = {
        {1, 2, scripted("gpu_id", 0) >> 16 & 0xffff},
        {3, 1, 7},
        {15, 0, instances(MEMORY)},
        {25, 3, CORE_MASK},
        {29, 2, scripted("bus_log2_bits", 7) << 24 | 0x120206},
        {55, scripted("gpu_id", 0) >> 32 ? 3 : 2, scripted("gpu_id", 0)},
    };
    uint8_t bytes[128];
    unsigned size = 0;
    for (unsigned at = 0; at < sizeof all / sizeof *all; at++) {
        uint32_t key = all[at].id << 2 | all[at].size_log2;
        memcpy(bytes + size, &key, 4);
        memcpy(bytes + size + 4, &all[at].value, 1 << all[at].size_log2);
        size += 4 + (1 << all[at].size_log2);
    }
    if (wanted->flags || (wanted->size && wanted->size < size)) return -EINVAL;
    if (wanted->size) memcpy((void *)(uintptr_t)wanted->buffer, bytes, size);
    return size;
}

static int set_up_vinstr(const struct vinstr_setup *setup) {
    if (is_at_least(40, 21)) return -ENOTTY;
    if (!setup->buffers || setup->buffers > 32 || setup->buffers & (setup->buffers - 1)) return -EINVAL;
    const uint32_t fours[] = {setup->front_end, setup->tiler, setup->memory, setup->shader};
    uint64_t masks[BLOCK_TYPES][2] = {0};
    for (int type = 0; type < BLOCK_TYPES; type++)
        for (unsigned at = 0; at < 64; at++) masks[type][0] |= (uint64_t)(fours[type] >> at / 4 & 1) << at;
    return open_reader(0, setup->buffers, block_count() * 64 * 4, masks);
}

static int set_up_prfcnt(union prfcnt_setup *setup) {
    const struct request *item = (void *)(uintptr_t)setup->in.items;
    if (!was_listed || !item || setup->in.count < 2 || setup->in.item_size != sizeof *item) return -EINVAL;
    const struct request *last = item + setup->in.count - 1;
    if (last->header.type || last->header.version) return -EINVAL;
    uint64_t masks[BLOCK_TYPES][2] = {0};
    int is_manual = 0;
    for (; item < last; item++) {
        if (item->header.version) return -EINVAL;
        if (item->header.type == 0x1000) {
            is_manual = item->mode.mode == 0;
        } else if (item->header.type == 0x1001 && item->enable.block < BLOCK_TYPES && !item->enable.set) {
            memcpy(masks[item->enable.block], item->enable.mask, sizeof item->enable.mask);
        } else {
            return -EINVAL;
        }
    }
    if (!is_manual) return -EINVAL;
    unsigned size = MAX_ITEMS * sizeof(struct metadata) + block_count() * block_values() * 8;
    setup->out.item_size = sizeof(struct metadata);
    setup->out.mapping_size = PRFCNT_BUFFERS * size;
    return open_reader(1, PRFCNT_BUFFERS, size, masks);
}

static int node_ioctl(int file, unsigned request, void *argument) {
    const unsigned job_manager = _IOWR(0x80, 0, struct version), csf = _IOWR(0x80, 52, struct version);
    off_t stage = lseek(file, 0, SEEK_CUR);
    if (request == job_manager || request == csf) {
        if (scripted("version_errno", 0)) return -(int)scripted("version_errno", 0);
        if (request != (is_csf() ? csf : job_manager) || stage != NEEDS_VERSION) return -EPERM;
        struct version *version = argument, own = {scripted("major", 0), scripted("minor", 0)};
        if (version->major != own.major || version->minor > own.minor) *version = own;
        return lseek(file, NEEDS_FLAGS, SEEK_SET) < 0;
    }
    if (request == _IOW(0x80, 1, uint32_t)) {
        if (stage != NEEDS_FLAGS) return -EPERM;
        return *(uint32_t *)argument == 2 ? lseek(file, READY, SEEK_SET) < 0 : -EINVAL;
    }
    if (stage != READY) return -EPERM;
    if (request == _IOW(0x80, 3, struct get_properties)) return get_properties(argument);
    if (request == _IOW(0x80, 8, struct vinstr_setup)) return set_up_vinstr(argument);
    if (!is_at_least(34, 10)) return -ENOTTY;
    if (request == _IOWR(0x80, 57, union prfcnt_setup)) return set_up_prfcnt(argument);
    if (request != _IOWR(0x80, 56, struct prfcnt_list)) return -ENOTTY;
    struct prfcnt_list *list = argument;
    if (list->items) return -EINVAL;
    *list = (struct prfcnt_list){32, 8, 0};
    was_listed = 1;
    return 0;
}

static void write_vinstr_sample(uint32_t *value) {
    for (int type = 0; type < BLOCK_TYPES; type++)
        for (unsigned at = 0; at < instances(type) * 64; at++) {
            uint64_t wide = counter(type, at % 64);
            *value++ = wide > UINT32_MAX ? UINT32_MAX : wide;
        }
}

static void write_prfcnt_sample(struct metadata *item, uint64_t start_ns) {
    uint64_t *value = (uint64_t *)(item + MAX_ITEMS);
    uint16_t version = scripted("item_version", 0);
    uint64_t cycles = scripted("clock_cycles", 0);
    *item++ = (struct metadata){{0x2000, version}, .sample = {start_ns, now_ns, reader.written, 0, scripted("flags", 0), 0}};
    *item++ = (struct metadata){{0x2001, version}, .clocks = {cycles ? 2 : 0, 0, {cycles, cycles / 3}}};
    for (int type = 0; type < BLOCK_TYPES; type++)
        for (unsigned index = 0; index < instances(type); index++) {
            uint32_t offset = (uint8_t *)value - reader.buffers;
            for (unsigned at = 0, count = block_values(); at < count; at++) *value++ = counter(type, at);
            if (reader.masks[type][0] | reader.masks[type][1])
                *item++ = (struct metadata){{0x2002, version}, .block = {type, index, 0, 0, scripted("states", 0), offset, 0}};
        }
    item->header = (struct header){0, 0};
}

static unsigned offset_of(unsigned sequence) { return sequence % reader.buffer_count * reader.buffer_size; }

static int dump(void) {
    /* The new interface keeps a buffer for the sample that it takes when stopped. */
    if (reader.written - reader.returned == reader.buffer_count - reader.is_prfcnt) return -EBUSY;
    if (scripted("dump_errno", 0)) return -(int)scripted("dump_errno", 0);
    uint64_t start_ns = now_ns;
    now_ns += scripted("sample_ns", 1000000000);
    void *buffer = reader.buffers + offset_of(reader.written);
    if (reader.is_prfcnt) write_prfcnt_sample(buffer, start_ns);
    else write_vinstr_sample(buffer);
    reader.written++;
    return 0;
}

static int vinstr_ioctl(unsigned request, void *argument) {
    struct vinstr_sample *sample = argument;
    switch (request) {
    case _IOR(0xbe, 0x01, uint32_t):
        *(uint32_t *)argument = reader.buffer_size;
        return 0;
    case _IOW(0xbe, 0x10, uint32_t):
        return dump();
    case _IOR(0xbe, 0x20, struct vinstr_sample):
        if (reader.fetched == reader.written) return -EAGAIN;
        if (reader.fetched != reader.returned) return -EBUSY;
        *sample = (struct vinstr_sample){now_ns, 0, reader.fetched++ % reader.buffer_count};
        return 0;
    case _IOW(0xbe, 0x21, struct vinstr_sample):
        if (reader.fetched == reader.returned) return -EPERM;
        if (sample->buffer != reader.returned % reader.buffer_count) return -EINVAL;
        reader.returned++;
        return 0;
    }
    return -EINVAL;
}

static int prfcnt_ioctl(unsigned request, void *argument) {
    const struct command *command = argument;
    struct access *access = argument, next = {reader.returned, offset_of(reader.returned)};
    switch (request) {
    case _IOW(0xbf, 0x00, struct command):
        if (command->code != 1) return command->code == 3 && reader.is_started ? dump() : -EINVAL;
        reader.is_started = 1;
        return 0;
    case _IOR(0xbf, 0x01, struct access):
        if (reader.returned == reader.written) return -EINVAL;
        if (reader.fetched != reader.returned) return -EBUSY;
        *access = next;
        reader.fetched++;
        return 0;
    case _IOW(0xbf, 0x10, struct access):
        if (reader.fetched == reader.returned || memcmp(access, &next, sizeof next)) return -EINVAL;
        reader.returned++;
        return 0;
    }
    return -EINVAL;
}

/* If so, its script is the one that is followed from now on. */
static int is_node(int file) {
    char link[64], path[sizeof script] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - sizeof ".script") < 0) return 0;
    if (!strstr(strcat(path, ".script"), "/dev/mali0.script") || access(path, R_OK)) return 0;
    strcpy(script, path);
    return 1;
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    struct stat status;
    int result;
    if (is_node(file))
        result = node_ioctl(file, request, argument);
    else if (reader.buffers && !fstat(file, &status) && status.st_ino == reader.inode)
        result = (reader.is_prfcnt ? prfcnt_ioctl : vinstr_ioctl)(request, argument);
    else
        return syscall(SYS_ioctl, file, request, argument);
    if (result >= 0) return result;
    errno = -result;
    return -1;
}
