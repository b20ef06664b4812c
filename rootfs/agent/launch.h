/* What a freshly forked child does to become a user's program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire.h"

enum { CONTROL_FD = 3, PROCESS_FDS = 4 };

struct launch {
    bool held; /* wait for the control pipe to close before the exec, and do not pass it on */
    bool terminal; /* its stdin becomes its controlling terminal */
    uint32_t uid;
    uint32_t gid;
    const char *directory;
    char **arguments;
    char **environment;
    struct reader guard;
    int fds[PROCESS_FDS]; /* the last is -1 where there is no control pipe */
};

/* Exits as a shell would: 127 when there is no such command, 126 when it can't be run. */
_Noreturn void launch(const struct launch *plan);
