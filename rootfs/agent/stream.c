#include "stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "attach.h"
#include "doors.h"
#include "files.h"
#include "job.h"
#include "link.h"
#include "observe.h"
#include "process.h"
#include "resync.h"
#include "sandbox.h"
#include "scratch.h"
#include "shadow.h"
#include "util.h"

enum { MAX_RESULT = 256 };

static void (*const operations[OP_COUNT])(struct stream *, struct reader *) = {
    [OP_CLOCK] = resync_clock,      [OP_RESEED] = resync_randomness,
    [OP_SPAWN] = process_spawn,     [OP_LIMIT] = process_limit,
    [OP_START] = process_start,     [OP_INPUT] = process_input,
    [OP_OUTPUT] = process_output,   [OP_KILL] = process_kill,
    [OP_RELEASE] = process_release, [OP_WRITE_FILES] = files_write,
    [OP_LIST_FILES] = files_list,   [OP_READ_FILES] = files_read,
    [OP_FREEZE] = process_freeze,   [OP_NETWORK] = doors_open_network,
    [OP_SHADOW] = shadow_file,      [OP_CONFINE] = sandbox_confine,
    [OP_HOLD] = sandbox_hold,       [OP_USAGE] = sandbox_usage,
    [OP_JOB] = job_spawn,           [OP_CONTROL] = job_control,
    [OP_FEED] = attach_input,       [OP_FOLLOW] = attach_output,
    [OP_DIAL] = attach_port,        [OP_ERRAND] = files_errand,
    [OP_RENEW] = scratch_renew,     [OP_OBSERVE] = observe_configure,
    [OP_SAMPLE] = observe_sample,   [OP_SUDO] = sandbox_allow_sudo,
};

static struct stream streams[MAX_STREAMS];
static size_t used;    /* no slot from here on is in use */
static size_t watched; /* how many slots the last poll covered */
static uint32_t last_opened;
static size_t first_turn; /* it moves on, so that no stream keeps the link to itself */

static void release(struct stream *stream)
{
    if (stream->on_gone)
        stream->on_gone(stream);
    *stream = (struct stream){0};
    while (used > 0 && streams[used - 1].id == 0)
        used--;
}

static void send_close(uint32_t id, int error, const void *result, size_t length)
{
    uint8_t payload[4 + MAX_RESULT];
    length = least(length, MAX_RESULT);
    uint8_t *rest = put_u32(payload, (uint32_t)error);
    if (length > 0)
        memcpy(rest, result, length);
    link_send(FRAME_CLOSE, id, payload, 4 + length);
}

void stream_succeed(struct stream *stream, const void *result, size_t length)
{
    if (!stream->host_left)
        send_close(stream->id, 0, result, length);
    release(stream);
}

void stream_fail(struct stream *stream, int error, const char *step)
{
    send_close(stream->id, error, step, strlen(step));
    release(stream);
}

void streams_reset(void)
{
    while (used > 0)
        release(&streams[used - 1]);
    last_opened = 0;
}

void streams_cancel(const void *owner)
{
    for (size_t i = 0; i < used; i++)
        if (streams[i].id != 0 && streams[i].owner == owner)
            stream_fail(&streams[i], ECANCELED, "the process was released");
}

static struct stream *find(uint32_t id)
{
    for (size_t i = 0; i < used; i++)
        if (streams[i].id == id)
            return &streams[i];
    return NULL;
}

static struct stream *free_slot(void)
{
    struct stream *stream = find(0);
    return stream || used == MAX_STREAMS ? stream : &streams[used++];
}

struct stream *stream_open(const void *payload, size_t length)
{
    struct stream *stream = link_is_up() ? free_slot() : NULL;
    if (stream) {
        *stream = (struct stream){.id = last_opened += 2, .allowance = UINT64_MAX};
        link_send(FRAME_OPEN, stream->id, payload, length);
    }
    return stream;
}

void stream_end(const struct stream *stream)
{
    if (!stream->host_left)
        link_send(FRAME_END, stream->id, NULL, 0);
}

static void open_stream(uint32_t id, struct reader *request)
{
    uint32_t operation = take_u32(request);
    struct stream *stream = free_slot();
    if (!stream) {
        send_close(id, EMFILE, NULL, 0);
        return;
    }
    *stream = (struct stream){.id = id, .credit = WINDOW, .allowance = UINT64_MAX};
    if (operation < OP_COUNT && operations[operation])
        operations[operation](stream, request);
    else
        stream_fail(stream, ENOSYS, "unknown operation");
}

static bool is_open(const int *fd)
{
    return fd && *fd >= 0;
}

static void let_go(const struct stream *stream, int *fd)
{
    if (stream->shares_descriptor)
        *fd = -1;
    else
        close_fd(fd);
}

/* Only the pages that are touched take memory, and slots are reused lowest first. */
static uint8_t *pending_of(const struct stream *stream)
{
    static uint8_t buffers[MAX_STREAMS][WINDOW];
    return buffers[stream - streams];
}

static void feed_sink(struct stream *stream)
{
    if (is_open(stream->sink) && stream->pending_length > 0) {
        uint8_t *pending = pending_of(stream);
        ssize_t written = write(*stream->sink, pending, stream->pending_length);
        if (written > 0) {
            uint8_t credit[4];
            put_u32(credit, (uint32_t)written);
            if (!stream->host_ended)
                link_send(FRAME_CREDIT, stream->id, credit, sizeof credit);
            stream->pending_length -= (size_t)written;
            memmove(pending, pending + written, stream->pending_length);
        } else if (errno != EAGAIN) {
            let_go(stream, stream->sink);
        }
    }
    if (stream->sink && stream->host_ended && stream->pending_length == 0)
        let_go(stream, stream->sink);
}

static bool queue_data(struct stream *stream, const struct reader *data)
{
    if (stream->host_ended || data->left > WINDOW - stream->pending_length)
        return false;
    memcpy(pending_of(stream) + stream->pending_length, data->next, data->left);
    stream->pending_length += data->left;
    return true;
}

bool streams_receive(uint8_t type, uint32_t id, struct reader *payload)
{
    if (id == 0)
        return false;
    struct stream *stream = find(id);
    if (type == FRAME_OPEN) {
        if (!stream)
            open_stream(id, payload);
        return !stream;
    }
    if (!stream || stream->host_left)
        return true; /* it crossed a CLOSE */
    switch (type) {
    case FRAME_DATA:
        return queue_data(stream, payload);
    case FRAME_CREDIT:
        stream->credit += take_u32(payload);
        return !payload->bad;
    case FRAME_END:
        stream->host_ended = true;
        return true;
    case FRAME_CLOSE:
        stream->host_left = true;
        if (!stream->on_close || !stream->on_close(stream, payload))
            release(stream);
        return true;
    default:
        return false;
    }
}

static bool can_read(const struct stream *stream)
{
    return is_open(stream->source) &&
           (stream->allowance == 0 || (stream->credit > 0 && link_has_room()));
}

static void drain_source(struct stream *stream)
{
    static uint8_t data[MAX_DATA];
    size_t wanted = sizeof data;
    if (stream->allowance > 0)
        wanted = least(wanted, least(stream->credit, stream->allowance));
    ssize_t got = read(*stream->source, data, wanted);
    if (got > 0 && stream->allowance == 0) {
        stream->dropped += (uint64_t)got;
    } else if (got > 0) {
        stream->credit -= (uint64_t)got;
        stream->allowance -= (uint64_t)got;
        link_send(FRAME_DATA, stream->id, data, (size_t)got);
    } else if (got == 0 || errno != EAGAIN || stream->draining) {
        let_go(stream, stream->source);
    }
}

size_t streams_watch(struct pollfd fds[STREAM_POLL_FDS], bool *ready_now)
{
    watched = used;
    for (size_t i = 0; i < watched; i++) {
        const struct stream *stream = &streams[i];
        bool feed = is_open(stream->sink) && stream->pending_length > 0;
        fds[2 * i] = (struct pollfd){.fd = feed ? *stream->sink : -1, .events = POLLOUT};
        fds[2 * i + 1] =
            (struct pollfd){.fd = can_read(stream) ? *stream->source : -1, .events = POLLIN};
        if ((stream->draining && can_read(stream)) || (stream->eager && link_has_room()))
            *ready_now = true;
    }
    return 2 * watched;
}

void streams_pump(const struct pollfd fds[STREAM_POLL_FDS])
{
    size_t count = used;
    first_turn++;
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = (first_turn + turn) % count;
        struct stream *stream = &streams[i];
        if (stream->id == 0)
            continue;
        feed_sink(stream);
        bool readable = i < watched && fds[2 * i + 1].revents;
        if ((readable || stream->draining) && can_read(stream))
            drain_source(stream);
        if (stream->on_progress)
            stream->on_progress(stream);
    }
}
