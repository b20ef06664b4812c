/* What a restored VM must be told before it can be trusted: the time, and fresh randomness. */
#pragma once

#include "stream.h"

void resync_clock(struct stream *stream, struct reader *request);
void resync_randomness(struct stream *stream, struct reader *request);
