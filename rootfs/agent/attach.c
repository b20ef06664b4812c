#include "attach.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "job.h"
#include "kernel.h"
#include "link.h"
#include "util.h"

enum { PIECE_HEADER = 24, DIAL_MS = 200 };

static void close_own(struct stream *stream)
{
    close_fd(&stream->own.fds[0]);
    close_fd(&stream->own.fds[1]);
}

static void own_descriptors(struct stream *stream, int sink, int source)
{
    stream->own.fds[0] = sink;
    stream->own.fds[1] = source;
    stream->sink = &stream->own.fds[0];
    stream->source = &stream->own.fds[1];
    stream->on_gone = close_own;
}

static void finish_input(struct stream *stream)
{
    const struct job *job = stream->owner;
    if (*stream->sink < 0 && stream->pending_length == 0)
        stream_succeed(stream, NULL, 0);
    /* One that died of what it was sent, as of a Ctrl-C, has taken it. */
    else if (*stream->sink < 0 || (job->input < 0 && (!job->dead || stream->pending_length > 0)))
        stream_fail(stream, EPIPE, "write to the process");
}

void attach_input(struct stream *stream, struct reader *request)
{
    struct job *job = job_claim(stream, request, take_u32(request));
    if (!job)
        return;
    own_descriptors(stream, fcntl(job->input, F_DUPFD_CLOEXEC, 0), -1);
    stream->owner = job;
    stream->on_progress = finish_input;
    if (*stream->sink < 0)
        stream_fail(stream, EPIPE, "write to the process");
}

static void send_bytes(struct stream *stream, unsigned which, const uint8_t *data, size_t length)
{
    static uint8_t piece[MAX_DATA];
    memcpy(put_u64(put_u64(put_u64(piece, which), stream->own.offsets[which]), length), data, length);
    link_send(FRAME_DATA, stream->id, piece, PIECE_HEADER + length);
    stream->credit -= PIECE_HEADER + length;
    stream->own.offsets[which] += length;
}

/* Returns whether there is more. */
static bool send_piece(struct stream *stream, struct backlog *output, unsigned which)
{
    uint64_t *offset = &stream->own.offsets[which];
    const uint8_t *data;
    size_t length = backlog_peek(output, offset, &data);
    if (length > 0 && stream->credit > PIECE_HEADER && link_has_room())
        send_bytes(stream, which, data, least(length, least(stream->credit, MAX_DATA) - PIECE_HEADER));
    if (*offset > output->taken)
        output->taken = *offset;
    return *offset < output->end;
}

static void follow(struct stream *stream)
{
    struct job *job = stream->owner;
    struct backlog *out = &job->outputs[0], *err = &job->outputs[1];
    bool more = send_piece(stream, err, 1);
    more |= send_piece(stream, out, 0);
    stream->eager = more && stream->credit > PIECE_HEADER;
    if (more || !job->dead || !out->complete || !err->complete)
        return;
    uint8_t result[REPORT_BYTES + 4];
    memcpy(result, job->report, REPORT_BYTES);
    put_u32(result + REPORT_BYTES, (out->truncated ? 1u : 0) | (err->truncated ? 2u : 0));
    stream_succeed(stream, result, sizeof result);
}

static void leave(struct stream *stream)
{
    struct job *job = stream->owner;
    job->followers--;
    job_await_follower(job);
}

void attach_output(struct stream *stream, struct reader *request)
{
    uint32_t pid = take_u32(request);
    uint64_t *offsets = stream->own.offsets;
    offsets[0] = take_u64(request);
    offsets[1] = take_u64(request);
    struct job *job = job_claim(stream, request, pid);
    if (!job)
        return;
    for (int which = 0; which < 2; which++) {
        if (offsets[which] == UINT64_MAX)
            offsets[which] = job->outputs[which].end;
        if (offsets[which] > job->outputs[which].end) {
            stream_fail(stream, ERANGE, "find the offset");
            return;
        }
    }
    /* So that a follower of what is new can come back to the same place. */
    for (unsigned which = 0; which < 2; which++)
        send_bytes(stream, which, (const uint8_t *)"", 0);
    job->followers++;
    stream->owner = job;
    stream->on_progress = follow;
    stream->on_gone = leave;
}

/* On the loopback a refusal is known at once, or under gVisor very soon. One still pending is queued. */
static int dial(const struct sockaddr *address, socklen_t length)
{
    int error = 0, fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        (connect(fd, address, length) == 0 || errno == EINPROGRESS) &&
        (kernel != GVISOR || poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, DIAL_MS) >= 0) &&
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) == 0 &&
        (errno = error) == 0)
        return fd;
    close_fd(&fd);
    return -1;
}

static void finish_port(struct stream *stream)
{
    if (*stream->source < 0)
        stream_succeed(stream, NULL, 0);
    else if (*stream->sink < 0)
        shutdown(*stream->source, SHUT_WR);
}

void attach_port(struct stream *stream, struct reader *request)
{
    uint16_t port = htons((uint16_t)take_u32(request));
    struct sockaddr_in four = {AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_in6 six = {AF_INET6, port, 0, IN6ADDR_LOOPBACK_INIT, 0};
    int fd = dial((struct sockaddr *)&four, sizeof four);
    if (fd < 0)
        fd = dial((struct sockaddr *)&six, sizeof six);
    own_descriptors(stream, fd, fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0));
    stream->on_progress = finish_port;
    if (*stream->source < 0)
        stream_fail(stream, errno, "connect");
}
