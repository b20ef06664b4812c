#include "cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/sched.h>

#include "util.h"

enum { CPU_PERIOD_US = 200000, PATH_BYTES = 64 };

static const char *parent = "/sys/fs/cgroup";

void cgroup_nest_in(const char *path)
{
    parent = path;
}

static char *path_of(char path[PATH_BYTES], uint32_t id)
{
    snprintf(path, PATH_BYTES, "%s/program-%" PRIu32, parent, id);
    return path;
}

int cgroup_create(struct cgroup *group, uint32_t id)
{
    char path[PATH_BYTES];
    if (mkdir(path_of(path, id), 0755) < 0)
        return -1;
    group->id = id;
    group->directory = open(path, O_DIRECTORY | O_CLOEXEC);
    return group->directory < 0 ? -1 : 0;
}

static int write_number(const struct cgroup *group, const char *file, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return write_text(group->directory, file, text);
}

int cgroup_limit(const struct cgroup *group, uint64_t memory, uint32_t tasks, uint32_t cpu_percent)
{
    if (write_number(group, "memory.max", memory) < 0 || write_number(group, "pids.max", tasks) < 0)
        return -1;

    /* One period's share may be saved up, so a short program is never throttled. The kernel wants
     * the burst to be no larger than the quota at every step. */
    char bandwidth[48];
    uint64_t quota = (uint64_t)cpu_percent * CPU_PERIOD_US / 100;
    snprintf(bandwidth, sizeof bandwidth, "%" PRIu64 " %d", quota, CPU_PERIOD_US);
    if (write_number(group, "cpu.max.burst", 0) < 0 ||
        write_text(group->directory, "cpu.max", bandwidth) < 0)
        return -1;
    return write_number(group, "cpu.max.burst", quota);
}

void cgroup_kill(const struct cgroup *group)
{
    /* Dying takes CPU time, which a throttled group would have to wait for. */
    write_text(group->directory, "cgroup.kill", "1");
    write_text(group->directory, "cpu.max", "max");
}

int cgroup_remove(struct cgroup *group)
{
    char path[PATH_BYTES];
    if (rmdir(path_of(path, group->id)) < 0)
        return -1;
    close_fd(&group->directory);
    return 0;
}

uint64_t cgroup_read(const struct cgroup *group, const char *file, const char *key)
{
    char text[1024] = "";
    AUTO_CLOSE int fd = openat(group->directory, file, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        return 0;
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

pid_t cgroup_fork(const struct cgroup *group)
{
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (uint64_t)group->directory};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

bool was_oom_victim(pid_t pid)
{
    char wanted[48], record[2048];
    snprintf(wanted, sizeof wanted, " of memory: Killed process %d (", pid);
    AUTO_CLOSE int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (log < 0)
        return true;
    for (ssize_t got; (got = read(log, record, sizeof record - 1)) > 0 || errno == EPIPE;) {
        record[got < 0 ? 0 : got] = '\0';
        if (strstr(record, wanted))
            return true;
    }
    return false;
}
