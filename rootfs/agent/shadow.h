/* Small files that the host gives a run, such as the certificates to trust. */
#pragma once

#include "stream.h"

/* Writes a file in /run. If another is named, it begins as a copy of that, and then hides it. */
void shadow_file(struct stream *stream, struct reader *request);

/* The same, for the agent itself. They return -1 with errno set if they fail. */
int shadow_place(char *path, const char *hidden, const void *content, size_t length);
int shadow_copy(char *path, int original);
