/*
 * The system calls that filters block. A filter sends them here to be counted, and has the answer
 * in the lower bits of its return value. None is ever let through.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "probes.h"

/* The lower bits of a filter's answer. */
enum { ERRNO_BITS = 0xfff, KILLS = 1 << 12, TRAPS = 1 << 13 };

struct blocked {
    uint32_t count, verdict;
};

/* By number. The last also stands for all that have none here, such as those of 32-bit programs. */
extern struct blocked blocked_calls[SYSTEM_CALLS];

/* Returns a descriptor that is readable when blocked_answer has work. */
int blocked_open(void);
/* Returns whether the last process under some filter has begun to exit. */
bool blocked_answer(void);

/* Where a child sends its filter and the listener. */
int blocked_handover(void);
