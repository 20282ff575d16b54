/* libnvidia-ml.so.1, for GPUs at 0000:0N:00.0. Its script and its log of calls lie beside it.
 *
 * The script gives: gpu_pct, clock_mhz, temperature_c, power_mw; the number of processes, whose pids
 * start at 100, and each one's pct.PID, bytes.PID and kinds.PID (1 draws, 2 computes, 3 both); the
 * time of the driver's newest samples, sample_us; and under a function's name, the error it returns. */

#include "double.h"

#include <dlfcn.h>

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_FOUND = 6, INSUFFICIENT_SIZE };
enum { FIRST_PID = 100 };

struct utilization { unsigned gpu, memory; };
struct process { unsigned pid; unsigned long long bytes; };
struct sample { unsigned pid; unsigned long long time_us; unsigned shader, memory, encoder, decoder; };

static char gpus[8], log_path[sizeof script];
static unsigned users;

__attribute__((constructor)) static void find_script(void) {
    Dl_info place;
    if (!dladdr(gpus, &place)) abort();
    snprintf(script, sizeof script, "%s.script", place.dli_fname);
    snprintf(log_path, sizeof log_path, "%s.log", place.dli_fname);
}

static int enter(const char *function, const char *gpu) {
    FILE *log = fopen(log_path, "ae");
    if (!log) abort();
    fprintf(log, gpu ? "%s %d\n" : "%s\n", function, gpu ? (int)(gpu - gpus) : 0);
    fclose(log);
    return gpu && !users ? UNINITIALIZED : (int)scripted(function, SUCCESS);
}

int nvmlInit_v2(void) {
    int error = enter(__func__, NULL);
    users += !error;
    return error;
}

int nvmlShutdown(void) {
    if (!users--) abort();
    return enter(__func__, NULL);
}

const char *nvmlErrorString(int error) { return error == 15 ? "GPU is lost" : "Some Error"; }

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, char **gpu) {
    unsigned domain, bus, device, function;
    if (sscanf(address, "%x:%x:%x.%x", &domain, &bus, &device, &function) != 4) return INVALID_ARGUMENT;
    if (bus >= sizeof gpus) return NOT_FOUND;
    *gpu = gpus + bus;
    return enter(__func__, *gpu);
}

int nvmlDeviceGetUtilizationRates(char *gpu, struct utilization *rates) {
    *rates = (struct utilization){scripted("gpu_pct", 0), 7};
    return enter(__func__, gpu);
}

int nvmlDeviceGetClockInfo(char *gpu, unsigned clock, unsigned *mhz) {
    *mhz = clock ? 7000 : scripted("clock_mhz", 0);
    return enter(__func__, gpu);
}

int nvmlDeviceGetTemperature(char *gpu, unsigned sensor, unsigned *degrees) {
    *degrees = scripted("temperature_c", 0);
    return sensor ? INVALID_ARGUMENT : enter(__func__, gpu);
}

int nvmlDeviceGetPowerUsage(char *gpu, unsigned *milliwatts) {
    *milliwatts = scripted("power_mw", 0);
    return enter(__func__, gpu);
}

static int list_processes(unsigned kind, unsigned *count, struct process *processes) {
    unsigned room = *count, end = FIRST_PID + scripted("processes", 0);
    *count = 0;
    for (unsigned pid = FIRST_PID; pid < end; pid++)
        if (scripted_at("kinds", pid, 1) & kind && ++*count <= room)
            processes[*count - 1] = (struct process){pid, scripted_at("bytes", pid, 4096)};
    return *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}

int nvmlDeviceGetGraphicsRunningProcesses(char *gpu, unsigned *count, struct process *processes) {
    int error = enter(__func__, gpu);
    return error ? error : list_processes(1, count, processes);
}

int nvmlDeviceGetComputeRunningProcesses(char *gpu, unsigned *count, struct process *processes) {
    int error = enter(__func__, gpu);
    return error ? error : list_processes(2, count, processes);
}

int nvmlDeviceGetProcessUtilization(char *gpu, struct sample *samples, unsigned *count, unsigned long long seen_us) {
    int error = enter(__func__, gpu);
    if (error) return error;
    unsigned room = *count, end = FIRST_PID + scripted("processes", 0);
    uint64_t time_us = scripted("sample_us", 0);
    *count = 0;
    for (unsigned pid = FIRST_PID; pid < end && time_us > seen_us; pid++) {
        unsigned pct = scripted_at("pct", pid, 0);
        if (pct && ++*count <= room) samples[*count - 1] = (struct sample){pid, time_us, pct, 3, 2, 1};
    }
    return *count > room ? INSUFFICIENT_SIZE : *count ? SUCCESS : NOT_FOUND;
}
