/* What a file has beside its status: its owners' names, a link's target, and extended attributes. */
#pragma once

#include <sys/stat.h>

#include "wire.h"

/* For a worker. They return 0, or -1 with errno set. */
int details_send(const char *path, const struct stat *status);
int details_change(struct reader *request);
