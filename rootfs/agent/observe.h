/* Hands the host what programs have done since it last asked. */
#pragma once

#include "stream.h"

void observe_configure(struct stream *stream, struct reader *request);
void observe_sample(struct stream *stream, struct reader *request);
