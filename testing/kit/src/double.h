/* What the doubles of vendors' drivers share. A script has a name and a number on each line. */

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char script[4096];

/* The last number that the script gives for a name. */
static uint64_t scripted(const char *name, uint64_t otherwise) {
    FILE *file = fopen(script, "re");
    char found[64];
    unsigned long long value;
    if (!file) abort();
    while (fscanf(file, "%63s %llu", found, &value) == 2)
        if (!strcmp(found, name)) otherwise = value;
    fclose(file);
    return otherwise;
}

/* The same for a name such as `memory.32`. */
static uint64_t scripted_at(const char *list, unsigned index, uint64_t otherwise) {
    char name[64];
    snprintf(name, sizeof name, "%s.%u", list, index);
    return scripted(name, otherwise);
}
