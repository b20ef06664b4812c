/* Streams that join the host to something in a writable guest, for as long as the host stays. */
#pragma once

#include "stream.h"

/* In: for a job's stdin. */
void attach_input(struct stream *stream, struct reader *request);

/* Out: (which output, offset, length, bytes), repeated, until the job's report. */
void attach_output(struct stream *stream, struct reader *request);

/* In and out: a connection to a port on the loopback. */
void attach_port(struct stream *stream, struct reader *request);
