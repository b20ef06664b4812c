/* The last of what a job wrote to one descriptor, by offset. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BACKLOG_BYTES = 1 << 20 };

struct backlog {
    int fd; /* -1 after its end */
    uint8_t *ring;
    uint64_t end;   /* the offset of the next byte */
    uint64_t taken; /* how far the foremost follower has come */
    uint64_t limit; /* what comes past it is dropped */
    bool truncated;

    /* Once the job is dead, what it left in the pipe still counts. Its orphans' output does not. */
    bool draining, complete;
    uint64_t drained;
};

/* Fails with errno set. */
int backlog_open(struct backlog *backlog, uint64_t limit);
void backlog_close(struct backlog *backlog);

/* While it is followed, the writer waits for the foremost follower. Otherwise old bytes give way. */
bool backlog_has_room(const struct backlog *backlog, bool followed);
void backlog_fill(struct backlog *backlog, bool followed);

/* The bytes in one piece from *offset, which is first moved past any that are gone. */
size_t backlog_peek(const struct backlog *backlog, uint64_t *offset, const uint8_t **data);
