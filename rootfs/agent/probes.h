/*
 * BPF programs in the kernel that count what users' programs do. They know those by their seccomp
 * filter, which no process can shed, and take every name from the kernel's own copy. They count in
 * place, so the agent is not woken.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SYSTEM_CALLS = 512, MAX_KEY = 384, PROGRAM_PATH_BYTES = 124, CUT = 1 << 16 };

/* A counter's number is that of a system call, or one of these. */
enum counter { FAILURES = SYSTEM_CALLS, FORBIDDEN, PROCESSES, THREADS, FATAL_FAULTS, HANDLED_FAULTS, DROPPED, COUNTERS };

/* A key is a u32 detail and a text. docs/channel.md says what each kind has in them. */
enum kind { CONNECTION, REFUSED_PATH, PROGRAM, FAILURE, OPENED, KINDS };

struct sighting {
    uint64_t count, first_ns;
};

/* Shared with the kernel. */
struct tallies {
    uint64_t counters[COUNTERS];
    uint8_t has_news[KINDS], tracing;
    uint8_t path_argument[SYSTEM_CALLS]; /* counted from 1 */
    uint64_t refused_task;
};

struct table {
    uint32_t key_bytes, entries;
    int map;
};

extern struct table tables[KINDS];

/* Attaches them at the first call. NULL, with errno set, if this kernel can't have them. */
struct tallies *probes_open(void);
