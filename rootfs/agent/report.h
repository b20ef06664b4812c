/* What the host is told of a process's end. */
#pragma once

#include "cgroup.h"

enum { REPORT_BYTES = 36 };

enum finding {
    KILLED_AT_TIMEOUT = 1 << 0,
    KILLED_AT_CPU_LIMIT = 1 << 1,
    KILLED_BY_HOST = 1 << 2,
    KILLED_FOR_MEMORY = 1 << 3,
    HIT_MEMORY = 1 << 4,
    HIT_PROCESSES = 1 << 5,
    HIT_SCRATCH = 1 << 6,
    KILLED_BY_AGENT = KILLED_AT_TIMEOUT | KILLED_AT_CPU_LIMIT | KILLED_BY_HOST,
};

struct death {
    pid_t pid;
    int status;
    uint32_t findings;
    uint64_t wall_us, cpu_us;
};

/* Whether its main thread is past its last instruction, and with what status. */
bool is_exiting(pid_t pid, int *status);

/* Adds what the group knows of memory. */
void report_write(uint8_t report[REPORT_BYTES], const struct cgroup *group, struct death death);
