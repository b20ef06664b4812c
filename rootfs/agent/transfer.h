/*
 * The jobs of a file worker. Each blocks, reads records from stdin and writes records to stdout,
 * takes paths in the working directory, and returns 0, or -1 with errno set.
 */
#pragma once

#include "wire.h"

/* Makes `directory` the working directory. Its owner may have locked itself out of it. */
int transfer_enter(const char *directory);

/* In: (path, mode, size, bytes), repeated. Makes parent directories. */
int transfer_write(struct reader *request);

/* Out: (kind, size, path) for all below the directory except directories. Follows no link. */
int transfer_list(struct reader *request);

/* In: (path, size), repeated. Out: (errno, and when that is 0, exactly `size` bytes). */
int transfer_read(struct reader *request);
