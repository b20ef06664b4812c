/* What a process lays on itself just before its exec: rules on paths, and a seccomp filter. */
#pragma once

#include "wire.h"

/* The filter's listener goes to the agent over `handover`. Returns 0, or -1 with errno set. */
int guard_apply(struct reader guard, int handover);
