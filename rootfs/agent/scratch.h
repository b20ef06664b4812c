/* The one tmpfs behind every directory that a program can write to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "stream.h"

/* Mounts it under the current root, or dies. A size of zero is the kernel's default. */
void scratch_mount(uint64_t bytes);

/*
 * An operation, for when no process is left. The first lays an empty tmpfs over what has been
 * written so far, and each later one puts another in its place.
 */
void scratch_renew(struct stream *stream, struct reader *request);

/* gVisor resizes none, so there another is laid over it. A process that is in the old one stays there. */
int scratch_resize(uint64_t bytes);

/* Readable when a written file was closed: the last moment before it may be deleted. */
int scratch_events(void);
void scratch_clear_events(void);

/* Out of blocks or of inodes, now. */
bool scratch_is_full(void);
