#include "tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "details.h"
#include "kernel.h"
#include "record.h"
#include "util.h"

enum { WITH_CONTENT = 1, FOLLOW = 2, TO_THE_END = 4, WITH_DETAILS = 8, MAX_DEPTH = 256 };

static uint8_t buffer[4 * MAX_DATA];

struct walk {
    char path[PATH_MAX];
    size_t root_length;
    uint32_t flags, depth;
    uint64_t offset;
};

static int send_entry(const struct walk *walk, const struct stat *status)
{
    char target[PATH_MAX] = "";
    const char *name = walk->path + walk->root_length;
    if (S_ISLNK(status->st_mode) && readlink(walk->path, target, sizeof target - 1) < 0)
        return -1;
    uint64_t time = (uint64_t)status->st_mtim.tv_sec * 1000 + (uint64_t)status->st_mtim.tv_nsec / 1000000;
    if (send_string(name + (*name == '/')) < 0 || send_string(target) < 0 ||
        send_u64(status->st_mode) < 0 || send_u64((uint64_t)status->st_size) < 0 ||
        send_u64(time) < 0 || send_u64(status->st_uid) < 0 || send_u64(status->st_gid) < 0)
        return -1;
    return walk->flags & WITH_DETAILS ? details_send(walk->path, status) : 0;
}

/* A file in /proc has a size of nothing, so a single file is read to its end. */
static int send_content(const struct walk *walk, int fd, uint64_t size)
{
    uint64_t left = walk->flags & TO_THE_END ? UINT64_MAX : size;
    if (walk->offset > 0 && lseek(fd, (off_t)walk->offset, SEEK_SET) < 0)
        return -1;
    for (;;) {
        ssize_t got = read(fd, buffer, least(left, sizeof buffer));
        if (got < 0 || send_u64((uint64_t)got) < 0)
            return -1;
        if (got == 0)
            return 0;
        if (fflush(stdout) != 0 || write_all(STDOUT_FILENO, buffer, (size_t)got) < 0)
            return -1;
        left -= (uint64_t)got;
    }
}

static int send_below(struct walk *walk, uint32_t depth);

static int send_all(struct walk *walk, uint32_t depth)
{
    struct stat status;
    bool follow = depth == 0 && (walk->flags & FOLLOW);
    if ((follow ? stat : lstat)(walk->path, &status) < 0)
        return depth > 0 && errno == ENOENT ? 0 : -1;
    if (S_ISREG(status.st_mode) && (walk->flags & WITH_CONTENT)) {
        AUTO_CLOSE int fd = open(walk->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 || send_entry(walk, &status) < 0)
            return -1;
        return send_content(walk, fd, (uint64_t)status.st_size);
    }
    if (send_entry(walk, &status) < 0)
        return -1;
    return S_ISDIR(status.st_mode) && depth < walk->depth ? send_below(walk, depth + 1) : 0;
}

/* A listing goes on past a directory that is shut. An archive would be missing files. */
static int send_below(struct walk *walk, uint32_t depth)
{
    size_t length = strlen(walk->path);
    errno = ENAMETOOLONG;
    DIR *directory = depth < MAX_DEPTH && length + NAME_MAX + 2 < PATH_MAX ? opendir(walk->path) : NULL;
    if (!directory)
        return depth > 1 && errno == EACCES && !(walk->flags & WITH_CONTENT) ? 0 : -1;
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        walk->path[length] = '/';
        strcpy(walk->path + length + 1, entry->d_name);
        result = send_all(walk, depth);
    }
    int error = errno;
    closedir(directory);
    errno = error;
    return result;
}

int tree_send(struct reader *request)
{
    static struct walk walk;
    snprintf(walk.path, sizeof walk.path, "%s", take_string(request));
    walk.root_length = strlen(walk.path);
    walk.flags = take_u32(request);
    walk.depth = take_u32(request);
    walk.offset = take_u64(request);
    return send_all(&walk, 0);
}

/* The host's word that all has come is an empty piece, so a lost host never passes for the end. */
static int receive_content(int fd)
{
    for (uint64_t left; receive_u64(&left) == 0;) {
        if (left == 0)
            return 0;
        for (size_t part; (part = least(left, sizeof buffer)) > 0; left -= part)
            if (receive(buffer, part) < 0 || write_all(fd, buffer, part) < 0)
                return -1;
    }
    return -1;
}

static char *beside(char path[PATH_MAX + 32], const char *file, const char *name)
{
    snprintf(path, PATH_MAX + 32, "%.*s/%s", (int)(strrchr(file, '/') - file), file, name);
    return path;
}

static char draft[PATH_MAX + 32];

static void drop_draft(int signal_number)
{
    unlink(draft);
    if (signal_number)
        _exit(EINTR);
}

/* Opens a file beside the path, and says in `draft` how to link to it. gVisor has no nameless ones. */
static int open_draft(const char *path)
{
    char name[32];
    if (kernel == GVISOR) {
        snprintf(name, sizeof name, TREE_TEMPORARY "%d-draft", getpid());
        beside(draft, path, name);
        signal(SIGTERM, drop_draft);
        return open(draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    }
    int fd = open(beside(draft, path, "."), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    snprintf(draft, sizeof draft, "/proc/self/fd/%d", fd);
    return fd;
}

/* The file does not have its name until it is whole, and a worker that is ended leaves nothing. */
static int receive_file(const char *path, mode_t mode, bool keep_mode)
{
    char other[PATH_MAX + 32], name[32];
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    errno = exists && S_ISDIR(old.st_mode) ? EISDIR : EINVAL;
    if (exists && !S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode))
        return -1;
    AUTO_CLOSE int fd = open_draft(path);
    if (fd < 0 || receive_content(fd) < 0)
        return -1;
    bool inherits = exists && S_ISREG(old.st_mode);
    if (inherits && geteuid() == 0 && fchown(fd, old.st_uid, old.st_gid) < 0)
        return -1;
    if (fchmod(fd, inherits && keep_mode ? old.st_mode & 07777 : mode) < 0)
        return -1;
    if (linkat(AT_FDCWD, draft, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return 0;
    snprintf(name, sizeof name, TREE_TEMPORARY "%d", getpid());
    if (errno != EEXIST ||
        linkat(AT_FDCWD, draft, AT_FDCWD, beside(other, path, name), AT_SYMLINK_FOLLOW) < 0)
        return -1;
    if (rename(other, path) == 0)
        return 0;
    int error = errno;
    unlink(other);
    errno = error;
    return -1;
}

static int make_directory(const char *path, mode_t mode)
{
    struct stat status;
    if (mkdir(path, mode | S_IRWXU) == 0)
        return 0;
    return errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? 0 : -1;
}

/* An entry of no kind is a hard link. A time of zero is now, and a file's mode may be left open. */
static int receive_entry(char *path, bool follow)
{
    char target[PATH_MAX], real[PATH_MAX];
    uint64_t mode, time;
    if (receive_path(target) <= 0 || receive_u64(&mode) < 0 || receive_u64(&time) < 0 ||
        make_parents(path) < 0)
        return -1;
    mode_t permissions = (mode_t)mode & 0777;
    if (S_ISDIR(mode))
        return make_directory(path, permissions);
    if (!S_ISREG(mode)) {
        if (unlink(path) < 0 && errno != ENOENT)
            return -1;
        return S_ISLNK(mode) ? symlink(target, path) : link(target, path);
    }
    const char *file = follow && realpath(path, real) ? real : path;
    int result = receive_file(file, permissions, mode >> 32), error = errno;
    if (kernel == GVISOR)
        drop_draft(0);
    errno = error;
    if (result < 0)
        return -1;
    /* This is also what tells a watcher that the file was written. */
    struct timespec times[] = {{0, UTIME_OMIT},
                               {(time_t)(time / 1000), time ? (long)(time % 1000) * 1000000 : UTIME_NOW}};
    return utimensat(AT_FDCWD, file, times, 0);
}

int tree_receive(struct reader *request)
{
    bool follow = take_u32(request) != 0;
    char path[PATH_MAX];
    int more;
    while ((more = receive_path(path)) > 0)
        if (receive_entry(path, follow) < 0)
            return -1;
    return more;
}

int tree_move(struct reader *request)
{
    char *from = take_string(request), *to = take_string(request);
    struct stat status;
    return lstat(from, &status) < 0 || make_parents(to) < 0 ? -1 : rename(from, to);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

int tree_remove(struct reader *request)
{
    /* The way there may lead through what is being removed, so the parent is entered first. */
    char parent[PATH_MAX + 32];
    const char *whole = take_string(request), *slash = strrchr(whole, '/');
    errno = EINVAL;
    if (!slash || !slash[1] || strcmp(slash, "/..") == 0 || chdir(beside(parent, whole, ".")) < 0)
        return -1;
    const char *path = slash + 1;
    return take_u32(request) ? nftw(path, remove_entry, 32, FTW_DEPTH | FTW_PHYS) : remove(path);
}
