/*
 * Streams: one request each, with data pumped between the link and descriptors under credit-based
 * flow control. A stream borrows its descriptors. They belong to a process or a worker, so a lost
 * connection loses no output.
 */
#pragma once

#include <poll.h>

#include "wire.h"

enum { MAX_STREAMS = 384, STREAM_POLL_FDS = 2 * MAX_STREAMS };

struct stream {
    uint32_t id; /* 0 when free */

    /* From the host. The descriptor is closed at the host's END, or when its reader is gone. */
    int *sink;
    size_t pending_length;
    bool host_ended;

    /* To the host. The descriptor is closed at its end. Bytes past the allowance are dropped. */
    int *source;
    bool draining; /* its writers are dead or dying: having nothing to read is the end */
    uint64_t credit;
    uint64_t allowance;
    uint64_t dropped;

    bool shares_descriptor; /* sink and source are one socket, which only their owner closes */
    bool host_left;         /* nothing more is sent */

    bool eager; /* it sends by itself, and has more as soon as the link has room */
    union {
        int fds[2];
        uint64_t offsets[2];
    } own; /* for what no other stream shares */

    void *owner;
    /* Gets the host's CLOSE, and returns true to live on without the host. */
    bool (*on_close)(struct stream *, struct reader *);
    void (*on_progress)(struct stream *); /* may finish the stream; called each turn of the loop */
    void (*on_gone)(struct stream *);     /* finished, or abandoned by the host */
};

/* Acts on one frame. False means that the host broke the protocol. */
bool streams_receive(uint8_t type, uint32_t id, struct reader *payload);

size_t streams_watch(struct pollfd fds[STREAM_POLL_FDS], bool *ready_now);
void streams_pump(const struct pollfd fds[STREAM_POLL_FDS]);
void streams_reset(void);

/* Fails every stream that has this owner. */
void streams_cancel(const void *owner);

/* A stream of our own, with no credit yet. NULL when there is no host, or no room. */
struct stream *stream_open(const void *payload, size_t length);

/* Says on a stream of our own that no more data follows. */
void stream_end(const struct stream *stream);

/* Each of these frees the stream. */
void stream_succeed(struct stream *stream, const void *result, size_t length);
void stream_fail(struct stream *stream, int error, const char *step);
