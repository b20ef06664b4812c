#include "shadow.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

/* Returns the open copy. */
static int copy(char *path, int original)
{
    int fd = make_parents(path) < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    for (ssize_t copied = 1; fd >= 0 && original >= 0 && copied != 0;)
        if ((copied = sendfile(fd, original, NULL, MAX_OPEN)) < 0)
            close_fd(&fd);
    return fd;
}

int shadow_copy(char *path, int original)
{
    AUTO_CLOSE int fd = original < 0 ? -1 : copy(path, original);
    return fd < 0 ? -1 : 0;
}

int shadow_place(char *path, const char *hidden, const void *content, size_t length)
{
    /* A sandbox is given its files again each time that the host returns. */
    if (unlink(path) == 0 && *hidden)
        umount2(hidden, MNT_DETACH);
    AUTO_CLOSE int original = open(hidden, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_CLOSE int fd = copy(path, original);
    if (fd < 0 || write_all(fd, content, length) < 0)
        return -1;
    return original < 0 ? 0 : mount(path, hidden, NULL, MS_BIND, NULL);
}

void shadow_file(struct stream *stream, struct reader *request)
{
    char *path = take_string(request), *hidden = take_string(request);
    if (request->bad)
        stream_fail(stream, EINVAL, "read the request");
    else if (shadow_place(path, hidden, request->next, request->left) < 0)
        stream_fail(stream, errno, path);
    else
        stream_succeed(stream, NULL, 0);
}
