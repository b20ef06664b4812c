/* What a worker of a writable guest can be sent to do. docs/channel.md has the arguments. */
#pragma once

#include "wire.h"

/* Blocks, and returns 0, or -1 with errno set. */
int errand_run(struct reader *request);
