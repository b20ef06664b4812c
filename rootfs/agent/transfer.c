#include "transfer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record.h"
#include "util.h"
#include "wire.h"

enum kind { KIND_FILE, KIND_SPECIAL, KIND_UNREADABLE };

/* Deep enough for any real tree, and well within the limit on open descriptors. */
enum { MAX_DEPTH = 256 };

static uint8_t buffer[MAX_DATA];

int transfer_enter(const char *directory)
{
    if (access(directory, R_OK | X_OK) < 0 && (errno != EACCES || chmod(directory, 0700) < 0))
        return -1;
    return chdir(directory);
}

static int write_file(char *path, mode_t mode, uint64_t size)
{
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC;
    AUTO_CLOSE int fd = open(path, flags, mode);
    /* The working directory may have a file of the image's there, which is another user's. */
    if (fd < 0 && ((errno == ENOENT && make_parents(path) == 0) || (errno == EACCES && unlink(path) == 0)))
        fd = open(path, flags, mode);
    if (fd < 0)
        return -1;
    for (size_t part; (part = least(size, sizeof buffer)) > 0; size -= part)
        if (receive(buffer, part) < 0 || write_all(fd, buffer, part) < 0)
            return -1;
    return 0;
}

int transfer_write(struct reader *request)
{
    (void)request;
    char path[PATH_MAX];
    int more;
    while ((more = receive_path(path)) > 0) {
        uint64_t mode, size;
        if (receive_u64(&mode) < 0 || receive_u64(&size) < 0 ||
            write_file(path, (mode_t)mode, size) < 0)
            return -1;
    }
    return more;
}

static int send_entry(enum kind kind, off_t size, const char *path)
{
    if (send_u64(kind) < 0 || send_u64((uint64_t)size) < 0)
        return -1;
    return send_string(path);
}

/* `path` is the directory's own: empty, or with a closing slash. It is extended in place. */
static int list_directory(char path[PATH_MAX], int depth)
{
    size_t length = strlen(path);
    bool in_reach = depth < MAX_DEPTH && length + NAME_MAX + 2 <= PATH_MAX;
    DIR *directory = in_reach ? opendir(length > 0 ? path : ".") : NULL;
    if (!directory)
        return send_entry(KIND_UNREADABLE, 0, path);
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = readdir(directory));) {
        struct stat status;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *end = stpcpy(path + length, entry->d_name);
        if (lstat(path, &status) < 0) {
            result = send_entry(KIND_UNREADABLE, 0, path);
        } else if (S_ISDIR(status.st_mode)) {
            strcpy(end, "/");
            result = list_directory(path, depth + 1);
        } else {
            bool regular = S_ISREG(status.st_mode);
            result = send_entry(regular ? KIND_FILE : KIND_SPECIAL, status.st_size, path);
        }
    }
    closedir(directory);
    return result;
}

int transfer_list(struct reader *request)
{
    (void)request;
    char path[PATH_MAX] = "";
    return list_directory(path, 0) < 0 ? -1 : fflush(stdout);
}

static int read_file(const char *path, uint64_t size)
{
    struct stat status;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return send_u64((uint64_t)errno);
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size < size)
        return send_u64(ESTALE);
    if (send_u64(0) < 0)
        return -1;
    while (size > 0) {
        errno = ESTALE; /* if it has shrunk since */
        ssize_t got = read(fd, buffer, least(size, sizeof buffer));
        if (got <= 0 || send_bytes(buffer, (size_t)got) < 0)
            return -1;
        size -= (uint64_t)got;
    }
    return 0;
}

int transfer_read(struct reader *request)
{
    (void)request;
    char path[PATH_MAX];
    int more;
    while ((more = receive_path(path)) > 0) {
        uint64_t size;
        if (receive_u64(&size) < 0 || read_file(path, size) < 0)
            return -1;
    }
    return more < 0 ? -1 : fflush(stdout);
}
