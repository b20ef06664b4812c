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

#include "cgroup_v1.h"
#include "contained.h"
#include "kernel.h"
#include "util.h"
#include "warden.h"

static int root = -1;
static bool is_v1;
static const struct cgroup *parent;

void cgroups_open(void)
{
    if ((root = open("/sys/fs/cgroup", O_DIRECTORY | O_CLOEXEC)) < 0)
        die("open", "the cgroups");
}

void cgroups_open_lent(void)
{
    if ((root = kernel == GVISOR ? v1_mount() : open(LENT "/cgroup", O_DIRECTORY | O_CLOEXEC)) < 0)
        die("open", "the cgroups");
    if ((is_v1 = faccessat(root, "cgroup.procs", F_OK, 0) < 0))
        v1_open(root);
}

void cgroup_nest_in(const struct cgroup *group)
{
    parent = group;
}

int cgroup_make(struct cgroup *group, const char *name, bool has_children)
{
    snprintf(group->name, sizeof group->name, "%s", name);
    group->host_cpu_before = warden_host_cpu();
    if (is_v1)
        return v1_make(group);
    if (mkdirat(root, name, 0755) < 0 || (group->directory = openat(root, name, O_DIRECTORY | O_CLOEXEC)) < 0)
        return -1;
    return has_children ? write_text(group->directory, "cgroup.subtree_control", "+cpu +memory +pids") : 0;
}

int cgroup_create(struct cgroup *group, uint32_t id)
{
    char name[sizeof group->name];
    snprintf(name, sizeof name, "%.24s/program-%" PRIu32, parent ? parent->name : ".", id);
    group->id = id;
    warden_restart_peak();
    return cgroup_make(group, name, false);
}

int cgroup_limit_memory(const struct cgroup *group, uint64_t bytes)
{
    return is_v1 ? v1_limit_memory(group, bytes) : write_number(group->directory, "memory.max", bytes);
}

/* Only the descriptor that asked sees the new count. A kernel before 6.12 keeps the old one. */
static void restart_peak(struct cgroup *group)
{
    if (group->peak <= 0)
        group->peak = openat(group->directory, "memory.peak", O_RDWR | O_CLOEXEC);
    if (group->peak > 0 && write_all(group->peak, "0", 1) < 0)
        close_fd(&group->peak);
}

int cgroup_limit(struct cgroup *group, struct limits limits)
{
    if (cgroup_limit_memory(group, limits.memory) < 0)
        return -1;
    if (is_v1)
        return v1_limit(group, limits);
    restart_peak(group);
    if (write_number(group->directory, "pids.max", limits.tasks) < 0)
        return -1;

    /* One period's share may be saved up, so a short program is never throttled. The kernel wants
     * the burst to be no larger than the quota at every step. */
    char bandwidth[48];
    uint64_t quota = (uint64_t)limits.cpu_percent * CPU_PERIOD_US / 100;
    snprintf(bandwidth, sizeof bandwidth, "%" PRIu64 " %d", quota, CPU_PERIOD_US);
    if (write_number(group->directory, "cpu.max.burst", 0) < 0 ||
        write_text(group->directory, "cpu.max", bandwidth) < 0)
        return -1;
    return write_number(group->directory, "cpu.max.burst", quota);
}

int cgroup_freeze(const struct cgroup *group, bool frozen)
{
    return is_v1 ? v1_freeze(group, frozen) : write_number(group->directory, "cgroup.freeze", frozen);
}

void cgroup_kill(const struct cgroup *group)
{
    if (is_v1) {
        v1_kill(group);
        return;
    }
    /* Dying takes CPU time, which a throttled group would have to wait for. */
    write_text(group->directory, "cgroup.kill", "1");
    write_text(group->directory, "cpu.max", "max");
}

int cgroup_remove(struct cgroup *group)
{
    if ((is_v1 ? v1_remove(group) : unlinkat(root, group->name, AT_REMOVEDIR)) < 0)
        return -1;
    if (group->peak > 0)
        close_fd(&group->peak);
    close_fd(&group->directory);
    return 0;
}

static uint64_t read_gauge(const struct cgroup *group, enum gauge gauge)
{
    static const struct {
        const char *file, *key;
    } places[] = {
        [CPU_US] = {"cpu.stat", "usage_usec "},       [MEMORY] = {"memory.current", ""},
        [CACHE] = {"memory.stat", "\nfile "},         [PEAK_MEMORY] = {"memory.peak", ""},
        [OOM_KILLS] = {"memory.events", "oom_kill "}, [TASKS] = {"pids.current", ""},
        [REFUSED_FORKS] = {"pids.events", "max "},
    };
    char text[24] = "";
    if (gauge == PEAK_MEMORY && group->peak > 0 && pread(group->peak, text, sizeof text - 1, 0) > 0)
        return strtoull(text, NULL, 10);
    return is_v1 ? v1_gauge(group, gauge) : read_number(group->directory, places[gauge].file, places[gauge].key);
}

void cgroup_restart_cpu(struct cgroup *group)
{
    group->cpu_before = read_gauge(group, CPU_US);
    group->host_cpu_before = warden_host_cpu();
}

uint64_t cgroup_gauge(const struct cgroup *group, enum gauge gauge)
{
    uint64_t value = read_gauge(group, gauge);
    if (gauge != CPU_US)
        return value;
    value -= least(value, group->cpu_before);
    /* gVisor counts the time that the host holds a program back, and the host counts the agent's. */
    return kernel == GVISOR ? least(value, warden_host_cpu() - group->host_cpu_before) : value;
}

pid_t cgroup_fork(const struct cgroup *group)
{
    if (is_v1)
        return v1_fork(group, parent && group->id != 0 ? parent : group);
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (uint64_t)group->directory};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

bool was_oom_victim(pid_t pid)
{
    if (kernel == GVISOR)
        return warden_killed(pid);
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
