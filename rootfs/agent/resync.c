#include "resync.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

#include <linux/random.h>

#include "kernel.h"
#include "util.h"

enum { SEED_BYTES = 64 };

/* A container is never cloned, and has the clock and the randomness of its host. */
void resync_clock(struct stream *stream, struct reader *request)
{
    uint64_t micros = take_u64(request);
    struct timespec now = {(time_t)(micros / 1000000), (long)(micros % 1000000) * 1000};
    if (request->bad)
        stream_fail(stream, EINVAL, "read the request");
    else if (!is_contained() && clock_settime(CLOCK_REALTIME, &now) < 0)
        stream_fail(stream, errno, "set the clock");
    else
        stream_succeed(stream, NULL, 0);
}

void resync_randomness(struct stream *stream, struct reader *request)
{
    struct {
        int entropy_bits;
        int length;
        uint8_t seed[SEED_BYTES];
    } pool = {.entropy_bits = 8 * SEED_BYTES, .length = SEED_BYTES};
    if (request->left != SEED_BYTES) {
        stream_fail(stream, EINVAL, "read the request");
        return;
    }
    memcpy(pool.seed, request->next, SEED_BYTES);

    /* New entropy alone would reach the generators only at their next scheduled reseed. */
    AUTO_CLOSE int fd = open("/dev/urandom", O_WRONLY | O_CLOEXEC);
    if (!is_contained() && (fd < 0 || ioctl(fd, RNDADDENTROPY, &pool) < 0 || ioctl(fd, RNDRESEEDCRNG) < 0))
        stream_fail(stream, errno, "reseed the kernel");
    else
        stream_succeed(stream, NULL, 0);
}
