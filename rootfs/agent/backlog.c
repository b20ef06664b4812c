#include "backlog.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util.h"

/* The rest of the ring holds what was sent, for a follower who lost it on the way. */
enum { LEAD = BACKLOG_BYTES / 4, LARGEST_PIPE = 1 << 20 };

int backlog_open(struct backlog *backlog, uint64_t limit)
{
    void *ring =
        mmap(NULL, BACKLOG_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *backlog = (struct backlog){.fd = -1, .ring = ring == MAP_FAILED ? NULL : ring, .limit = limit};
    return backlog->ring ? madvise(ring, BACKLOG_BYTES, MADV_DONTFORK) : -1;
}

void backlog_close(struct backlog *backlog)
{
    close_fd(&backlog->fd);
    if (backlog->ring)
        munmap(backlog->ring, BACKLOG_BYTES);
    backlog->ring = NULL;
}

static bool keeps(const struct backlog *backlog)
{
    return !backlog->complete && backlog->end < backlog->limit;
}

bool backlog_has_room(const struct backlog *backlog, bool followed)
{
    return backlog->fd >= 0 &&
           (!followed || !keeps(backlog) || backlog->end - backlog->taken < LEAD);
}

void backlog_fill(struct backlog *backlog, bool followed)
{
    static uint8_t dropped[64 << 10];
    if (!backlog_has_room(backlog, followed))
        return;
    size_t at = backlog->end % BACKLOG_BYTES;
    size_t room = least(least(sizeof dropped, BACKLOG_BYTES - at), backlog->limit - backlog->end);
    ssize_t got = keeps(backlog) ? read(backlog->fd, backlog->ring + at, room)
                                 : read(backlog->fd, dropped, sizeof dropped);
    if (got > 0 && keeps(backlog))
        backlog->end += (uint64_t)got;
    else if (got > 0 && !backlog->complete)
        backlog->truncated = true;
    else if (got == 0 || (got < 0 && errno != EAGAIN))
        close_fd(&backlog->fd);
    if (backlog->draining && got > 0)
        backlog->drained += (uint64_t)got;
    if (backlog->fd < 0 || (backlog->draining && (got < 0 || backlog->drained >= LARGEST_PIPE)))
        backlog->complete = true;
}

size_t backlog_peek(const struct backlog *backlog, uint64_t *offset, const uint8_t **data)
{
    if (backlog->end - *offset > BACKLOG_BYTES)
        *offset = backlog->end - BACKLOG_BYTES;
    size_t at = *offset % BACKLOG_BYTES;
    *data = backlog->ring + at;
    return least(backlog->end - *offset, BACKLOG_BYTES - at);
}
