/* A worker's records, on stdin and stdout. These block, and return 0, or -1 with errno set. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

int receive(void *data, size_t length);
int receive_u64(uint64_t *value);

/* 1 for a path, 0 at the end of the input. */
int receive_path(char path[PATH_MAX]);

int send_bytes(const void *data, size_t length);
int send_u64(uint64_t value);
int send_string(const char *text);
