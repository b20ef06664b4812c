#include "changes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "disk.h"
#include "record.h"
#include "util.h"

enum { PREFIX = sizeof DISK_UPPER - 1 };

/* The path in the upper layer. Without its prefix, it is the path that programs see. */
static char upper[PATH_MAX] = DISK_UPPER;
static uint8_t buffer[4 * MAX_DATA];

static int send_attributes(const char *path)
{
    static char names[XATTR_LIST_MAX];
    ssize_t length = llistxattr(path, names, sizeof names);
    if (length < 0 && errno != ENOTSUP)
        return -1;
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = lgetxattr(path, names + at, buffer, XATTR_SIZE_MAX);
        if (size < 0 || send_string(names + at) < 0 || send_u64((uint64_t)size) < 0 ||
            send_bytes(buffer, (size_t)size) < 0)
            return -1;
    }
    return send_string("");
}

static int send_content(const char *path, uint64_t size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && size > 0) {
        errno = EIO;
        ssize_t got = read(fd, buffer, least(size, sizeof buffer));
        if (got <= 0 || send_bytes(buffer, (size_t)got) < 0)
            return -1;
        size -= (uint64_t)got;
    }
    return fd < 0 ? -1 : 0;
}

static int send_entry(const char *path, const struct stat *status, bool replaces)
{
    static char target[PATH_MAX];
    ssize_t length = S_ISLNK(status->st_mode) ? readlink(path, target, sizeof target - 1) : 0;
    if (length < 0)
        return -1;
    target[length] = '\0';
    uint64_t size = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : 0;
    bool linked = !S_ISDIR(status->st_mode) && status->st_nlink > 1;
    const uint64_t numbers[] = {
        replaces,
        status->st_mode,
        status->st_uid,
        status->st_gid,
        (uint64_t)status->st_mtime,
        (uint32_t)status->st_rdev,
        linked ? status->st_dev : 0,
        linked ? status->st_ino : 0,
        size,
    };
    if (send_string(upper + PREFIX) < 0 || send_string(target) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (send_u64(numbers[i]) < 0)
            return -1;
    return send_attributes(path) < 0 || (size > 0 && send_content(path, size) < 0) ? -1 : 0;
}

static bool is_marked(const char *mark)
{
    return lgetxattr(upper, mark, NULL, 0) > 0;
}

/* A directory that was renamed has its content elsewhere, so it is sent as programs see it. */
static int send_all(bool merged)
{
    struct stat status;
    if (lstat(merged ? upper + PREFIX : upper, &status) < 0)
        return -1;
    bool layered = S_ISDIR(status.st_mode) && !merged;
    bool renamed = layered && is_marked("trusted.overlay.redirect");
    const char *path = merged || renamed ? upper + PREFIX : upper;
    if (send_entry(path, &status, renamed || (layered && is_marked("trusted.overlay.opaque"))) < 0)
        return -1;
    if (!S_ISDIR(status.st_mode))
        return 0;

    size_t length = strlen(upper);
    errno = ENAMETOOLONG;
    DIR *directory = length + NAME_MAX + 2 < sizeof upper ? opendir(path) : NULL;
    if (!directory)
        return -1;
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        upper[length] = '/';
        strcpy(upper + length + 1, entry->d_name);
        result = send_all(merged || renamed);
    }
    int error = errno;
    closedir(directory);
    errno = error;
    return result;
}

int changes_send(struct reader *request)
{
    (void)request;
    return send_all(false);
}
