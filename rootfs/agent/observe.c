#include "observe.h"

#include <errno.h>
#include <string.h>

#include "blocked.h"
#include "bpf.h"
#include "kernel.h"
#include "link.h"
#include "process.h"
#include "sandbox.h"
#include "util.h"

enum { TRACE = 1, FORGET = 2 };
enum { COUNTED = KINDS, BLOCKED, RECORD_HEADER = 28 };

static struct tallies *tallies;
static uint64_t told[COUNTERS];
static uint8_t sample[MAX_DATA];

static uint8_t *put_record(uint8_t *at, uint32_t kind, uint32_t detail, struct sighting seen, uint32_t text_bytes)
{
    at = put_u64(put_u64(put_u32(put_u32(at, kind), detail), seen.count), seen.first_ns);
    return put_u32(at, text_bytes);
}

static uint8_t *put_counts(uint8_t *at)
{
    for (uint32_t i = 0; i < COUNTERS; i++) {
        uint64_t now = tallies->counters[i];
        if (now != told[i])
            at = put_record(at, COUNTED, i, (struct sighting){now - told[i], 0}, 0);
        told[i] = now;
    }
    for (uint32_t call = 0; call < SYSTEM_CALLS; call++) {
        struct blocked *entry = &blocked_calls[call];
        if (entry->count > 0) {
            at = put_record(at, BLOCKED, entry->verdict << 16 | call, (struct sighting){entry->count, 0}, 0);
            entry->count = 0;
        }
    }
    return at;
}

/* Takes them out of the table, for as long as there is room. */
static uint8_t *put_sightings(uint8_t *at, enum kind kind)
{
    const struct table *table = &tables[kind];
    struct {
        uint32_t detail;
        uint8_t text[MAX_KEY];
    } key = {0};
    struct sighting seen = {0};
    while (tallies->has_news[kind] && at + RECORD_HEADER + MAX_KEY <= sample + sizeof sample) {
        tallies->has_news[kind] = false;
        if (bpf_entry(BPF_MAP_GET_NEXT_KEY, table->map, NULL, &key) < 0 ||
            bpf_entry(BPF_MAP_LOOKUP_AND_DELETE_ELEM, table->map, &key, &seen) < 0)
            break;
        tallies->has_news[kind] = true;
        uint32_t length = table->key_bytes - 4;
        if (kind == OPENED)
            length = (uint32_t)strnlen((char *)key.text, length);
        at = mempcpy(put_record(at, kind, key.detail, seen, length), key.text, length);
    }
    return at;
}

/* Returns whether more is left. */
static bool take_sample(size_t *length)
{
    uint8_t *at = put_counts(sample);
    bool more = false;
    for (enum kind kind = 0; kind < KINDS; kind++) {
        at = put_sightings(at, kind);
        more |= tallies->has_news[kind];
    }
    *length = (size_t)(at - sample);
    return more;
}

void observe_configure(struct stream *stream, struct reader *request)
{
    uint32_t flags = take_u32(request);
    static struct tallies none; /* a container has no probes, and tells only of blocked calls */
    if (!(tallies = is_contained() ? &none : probes_open())) {
        stream_fail(stream, errno, "attach the kernel's probes");
        return;
    }
    for (size_t ignored; (flags & FORGET) && take_sample(&ignored);) {
    }
    tallies->tracing = flags & TRACE;
    stream_succeed(stream, NULL, 0);
}

static void send_when_due(struct stream *stream)
{
    uint32_t awaited = (uint32_t)stream->own.offsets[0];
    stream->eager = !process_lives(awaited);
    if (!stream->eager || !link_has_room())
        return;
    size_t length;
    bool more = take_sample(&length);
    if (length > 0)
        link_send(FRAME_DATA, stream->id, sample, length);
    /* An exit's own report has the rest. */
    const struct cgroup *group = awaited ? NULL : sandbox_jobs() ? sandbox_jobs() : process_running();
    uint8_t result[20], *at = put_u32(result, more);
    at = put_u64(at, group ? cgroup_gauge(group, CPU_US) : 0);
    put_u64(at, group ? cgroup_gauge(group, MEMORY) : 0);
    stream_succeed(stream, result, sizeof result);
}

void observe_sample(struct stream *stream, struct reader *request)
{
    stream->own.offsets[0] = take_u32(request);
    if (tallies)
        stream->on_progress = send_when_due;
    else
        stream_fail(stream, EINVAL, "sample what is not watched");
}
