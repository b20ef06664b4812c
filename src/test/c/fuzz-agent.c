/*
 * A libFuzzer target for the agent's decoder: its link, streams and readers. The operations behind
 * them would act on this machine, so stand-ins read the same kinds of argument and do nothing.
 */
#include "../../../rootfs/agent/link.c"

#include <stdlib.h>

#include "../../../rootfs/agent/attach.h"
#include "../../../rootfs/agent/doors.h"
#include "../../../rootfs/agent/files.h"
#include "../../../rootfs/agent/job.h"
#include "../../../rootfs/agent/observe.h"
#include "../../../rootfs/agent/process.h"
#include "../../../rootfs/agent/resync.h"
#include "../../../rootfs/agent/sandbox.h"
#include "../../../rootfs/agent/scratch.h"
#include "../../../rootfs/agent/shadow.h"

bool unguarded, unwatched;

static int null_fd = -1, zero_fd = -1;

static void read_arguments(struct stream *stream, struct reader *request)
{
    uint8_t total[8];
    size_t length = take_u32(request) + strlen(take_string(request));
    char **strings = take_strings(request);
    for (char **string = strings; string && *string; string++)
        length += strlen(*string);
    free(strings);
    put_u64(total, length);
    if (request->bad)
        stream_fail(stream, EINVAL, "read the request");
    else
        stream_succeed(stream, total, sizeof total);
}

static void take_input(struct stream *stream, struct reader *request)
{
    if (null_fd < 0)
        null_fd = open("/dev/null", O_WRONLY);
    stream->sink = take_u32(request) % 2 ? &null_fd : NULL;
    stream->owner = &null_fd;
}

static void give_output(struct stream *stream, struct reader *request)
{
    if (zero_fd < 0)
        zero_fd = open("/dev/zero", O_RDONLY);
    stream->source = &zero_fd;
    stream->allowance = take_u64(request);
    stream->draining = true;
}

static void cancel_inputs(struct stream *stream, struct reader *request)
{
    streams_cancel(&null_fd);
    read_arguments(stream, request);
}

static bool linger(struct stream *stream, struct reader *last_word)
{
    stream->host_ended = true;
    return last_word->left > 0;
}

static void knock(struct stream *stream, struct reader *request)
{
    struct stream *own = stream_open(request->next, least(request->left, 512));
    if (own) {
        take_input(own, request);
        own->on_close = linger;
    }
    stream_succeed(stream, NULL, 0);
}

#define STAND_IN(name, body) \
    void name(struct stream *stream, struct reader *request) { body(stream, request); }
STAND_IN(resync_clock, read_arguments)
STAND_IN(resync_randomness, read_arguments)
STAND_IN(process_spawn, read_arguments)
STAND_IN(process_limit, read_arguments)
STAND_IN(process_start, take_input)
STAND_IN(process_input, take_input)
STAND_IN(process_output, give_output)
STAND_IN(sandbox_allow_sudo, read_arguments)
STAND_IN(process_kill, read_arguments)
STAND_IN(process_release, cancel_inputs)
STAND_IN(process_freeze, read_arguments)
STAND_IN(doors_open_network, knock)
STAND_IN(shadow_file, read_arguments)
STAND_IN(files_write, take_input)
STAND_IN(files_list, give_output)
STAND_IN(files_read, give_output)
STAND_IN(files_errand, give_output)
STAND_IN(sandbox_confine, read_arguments)
STAND_IN(sandbox_hold, read_arguments)
STAND_IN(sandbox_usage, read_arguments)
STAND_IN(scratch_renew, read_arguments)
STAND_IN(observe_configure, read_arguments)
STAND_IN(observe_sample, give_output)
STAND_IN(job_spawn, read_arguments)
STAND_IN(job_control, read_arguments)
STAND_IN(attach_input, take_input)
STAND_IN(attach_output, give_output)
STAND_IN(attach_port, take_input)

/* The first byte says whether a hello came before, and in what pieces the rest arrives. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct pollfd quiet[STREAM_POLL_FDS];
    if (size == 0)
        return 0;
    hang_up();
    greeted = data[0] % 2;
    for (size_t at = 1, piece; at < size; at += piece) {
        piece = least(size - at, 1 + data[0] / 2);
        memcpy(input + input_length, data + at, piece);
        input_length += piece;
        dispatch_input();
        streams_pump(quiet);
    }
    return 0;
}
