/* The errand of watching a directory. It ends when the host leaves, or the directory does. */
#pragma once

#include "wire.h"

/* Out: (kind, name), repeated. The first says that the watch has begun. */
int watch_directory(struct reader *request);
