#include "util.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/capability.h>

bool users_may_rise;

void die(const char *what, const char *object)
{
    dprintf(STDERR_FILENO, "portfire-agent: cannot %s %s: %m\n", what, object);
    _exit(1);
}

void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int write_all(int fd, const void *data, size_t length)
{
    for (const char *next = data; length > 0;) {
        ssize_t written = write(fd, next, length);
        if (written < 0)
            return -1;
        next += written;
        length -= (size_t)written;
    }
    return 0;
}

int write_text(int directory, const char *path, const char *text)
{
    AUTO_CLOSE int fd = openat(directory, path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

static int use_kept_capabilities(void)
{
    struct __user_cap_header_struct self = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {0};
    if (syscall(SYS_capget, &self, sets) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(sets); i++)
        sets[i].effective = sets[i].permitted;
    return (int)syscall(SYS_capset, &self, sets);
}

int become_user(uint32_t uid, uint32_t gid)
{
    /* The agent is exempt from the OOM killer, and its children would inherit that. */
    if (write_text(AT_FDCWD, "/proc/self/oom_score_adj", "0") < 0 || setgroups(0, NULL) < 0 ||
        (users_may_rise && prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0) ||
        setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return -1;
    return users_may_rise ? use_kept_capabilities() : prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

int make_parents(char *path)
{
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool failed = slash > path && mkdir(path, 0755) < 0 && errno != EEXIST;
        *slash = '/';
        if (failed)
            return -1;
    }
    return 0;
}

void await_path(const char *path)
{
    for (int attempt = 0; access(path, F_OK) < 0 && attempt < 10000; attempt++)
        usleep(1000);
}

uint64_t monotonic_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}
