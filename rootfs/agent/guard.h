/* What a process lays on itself just before its exec: rules on paths, and a seccomp filter. */
#pragma once

#include "wire.h"

/* Only in the benchmark's baselines, whose initramfs says so. The host is told, and asks for no more. */
extern bool unguarded, unwatched;

/* The filter's listener goes to the agent over `handover`. Returns 0, or -1 with errno set. */
int guard_apply(struct reader guard, int handover);
