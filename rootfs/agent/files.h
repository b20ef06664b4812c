/* File requests. Each is served by a forked worker with the user's rights, so PID 1 never stalls. */
#pragma once

#include <sys/types.h>

#include "stream.h"

void files_write(struct stream *stream, struct reader *request);
void files_list(struct stream *stream, struct reader *request);
void files_read(struct stream *stream, struct reader *request);
void files_errand(struct stream *stream, struct reader *request);

/* Ignores a pid that is no worker's. */
void files_reaped(pid_t pid, int status);
