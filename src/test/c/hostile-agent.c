/*
 * Linked into the real agent with --wrap=link_send. Once a program prints HOSTILE and a letter, the
 * agent behaves as one would whose kernel that program had taken over.
 */
#include <string.h>
#include <unistd.h>

#include "../../../rootfs/agent/link.h"

void __real_link_send(enum frame_type type, uint32_t stream, const void *payload, size_t length);

static _Noreturn void repeat(enum frame_type type, uint32_t stream, size_t length)
{
    static const uint8_t zeros[2 * MAX_DATA];
    for (;; link_flush())
        if (link_has_room())
            __real_link_send(type, stream, zeros, length);
}

void __wrap_link_send(enum frame_type type, uint32_t stream, const void *payload, size_t length)
{
    static char mode;
    uint8_t report[40];
    const char *word = type == FRAME_DATA && length > 7 ? memmem(payload, length - 1, "HOSTILE", 7) : NULL;
    if (word)
        mode = word[7];
    switch (mode) {
    case 'l': /* a frame that is too long */
        repeat(FRAME_DATA, stream, 2 * MAX_DATA);
    case 'f': /* a flood, with no regard for credit or the limit */
        repeat(FRAME_DATA, stream, MAX_DATA);
    case 'e': /* a flood that takes no credit */
        repeat(FRAME_DATA, stream, 0);
    case 'u': /* a stream that does not exist */
        repeat(FRAME_DATA, 9999, 1);
    case 'o': /* streams of its own */
        repeat(FRAME_OPEN, 2, 4);
    case 'k': /* tool calls that it never ends */
        for (uint32_t id = 2;; link_flush())
            for (; link_has_room(); id += 2)
                __real_link_send(FRAME_OPEN, id, (uint8_t[24]){[3] = 1}, 24);
    case 's': /* silence */
        for (link_flush();;)
            pause();
    case 'b': /* a bill for a hundred years */
        if (type == FRAME_CLOSE && length == sizeof report) {
            memcpy(report, payload, sizeof report);
            put_u64(put_u64(report + 16, (uint64_t)1 << 52), (uint64_t)1 << 52);
            payload = report;
        }
        break;
    default:
        break;
    }
    __real_link_send(type, stream, payload, length);
}
