#include "shadow.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

static int place(char *path, const char *hidden, const struct reader *content)
{
    /* A sandbox is given its files again each time that the host returns. */
    if (unlink(path) == 0 && *hidden)
        umount2(hidden, MNT_DETACH);
    if (make_parents(path) < 0)
        return -1;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return -1;
    AUTO_CLOSE int original = open(hidden, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    for (ssize_t copied = 1; original >= 0 && copied != 0;)
        if ((copied = sendfile(fd, original, NULL, MAX_OPEN)) < 0)
            return -1;
    if (write_all(fd, content->next, content->left) < 0)
        return -1;
    return original < 0 ? 0 : mount(path, hidden, NULL, MS_BIND, NULL);
}

void shadow_file(struct stream *stream, struct reader *request)
{
    char *path = take_string(request), *hidden = take_string(request);
    if (request->bad)
        stream_fail(stream, EINVAL, "read the request");
    else if (place(path, hidden, request) < 0)
        stream_fail(stream, errno, path);
    else
        stream_succeed(stream, NULL, 0);
}
