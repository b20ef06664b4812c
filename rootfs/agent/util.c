#include "util.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/capability.h>

#include "kernel.h"

enum kernel kernel;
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

int write_number(int directory, const char *path, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return write_text(directory, path, text);
}

uint64_t read_number(int directory, const char *path, const char *key)
{
    char text[2048] = "";
    AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        return 0;
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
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

/* Root under gVisor keeps what an installer needs. These two would exempt it from the limit on processes. */
static int shrink_bounding_set(void)
{
    if (kernel == GVISOR)
        return prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0) < 0 ? -1 : prctl(PR_CAPBSET_DROP, CAP_SYS_RESOURCE, 0, 0, 0);
    for (int capability = 0; capability <= CAP_LAST_CAP; capability++)
        if (prctl(PR_CAPBSET_READ, capability, 0, 0, 0) == 1 && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) < 0)
            return -1;
    return 0;
}

int become_user(uint32_t uid, uint32_t gid)
{
    /* In a VM the agent is exempt from the OOM killer, and its children would inherit that. */
    if ((!is_contained() && write_text(AT_FDCWD, "/proc/self/oom_score_adj", "0") < 0) ||
        (is_contained() && shrink_bounding_set() < 0) || setgroups(0, NULL) < 0 ||
        (users_may_rise && prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0) ||
        setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return -1;
    return users_may_rise ? use_kept_capabilities() : prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

int make_as(uint32_t uid)
{
    int error = errno;
    if (kernel == GVISOR && seteuid(uid) < 0)
        return -1;
    errno = error;
    return 0;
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
