/* A cgroup for each VMM. Its limits hold even when the guest's kernel has been taken over. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "view.h"

/* A runtime's are its programs' too, and under gVisor several for each of those. */
#define MAX_THREADS (is_runtime() ? "20000" : "256")

#define CONTROLLERS "+cpu +memory +pids"

enum { CPU_PERIOD_US = 100000 };

/* Only runtimes need the last two, and only on v1. */
static const char *const controllers[] = {"cpu", "memory", "pids", "cpuacct", "freezer"};

static size_t controller_count(void)
{
    return host.vmm == CONTAINER ? 5 : host.vmm == GVISOR ? 4 : 3;
}

static char *directory_of(const char *controller, const char *id)
{
    return text("%s/%s/portfire-%s", host.cgroup_parent, host.cgroups == CGROUPS_V1 ? controller : ".",
                id);
}

static void set(const char *controller, const char *id, const char *key, const char *value)
{
    const char *path = text("%s/%s.%s", directory_of(controller, id), controller, key);
    must(write_file(path, value), "write", path);
}

static bool hand_down_controllers(void)
{
    const char *control = text("%s/cgroup.subtree_control", host.cgroup_parent);
    return write_file(control, CONTROLLERS) == 0;
}

/* A cgroup that hands controllers down may hold no process, and a systemd unit's holds its own. */
static void move_keeper_aside(void)
{
    const char *keeper = text("%s/keeper", host.cgroup_parent);
    int pid = atoi(read_file(text("%s/cgroup.procs", host.cgroup_parent)));
    if (pid > 0 && (mkdir(keeper, 0755) == 0 || errno == EEXIST))
        write_file(text("%s/cgroup.procs", keeper), text("%d", pid));
}

enum cgroups cgroups_offered(void)
{
    if (strcmp(host.cgroup_parent, CGROUP_ROOT) != 0)
        move_keeper_aside();
    if (hand_down_controllers()) {
        if (strcmp(host.cgroup_parent, CGROUP_ROOT) != 0)
            return CGROUPS_V2;
        /* systemd takes controllers from the root's children, unless one hands them down too. */
        host.cgroup_parent = CGROUP_ROOT "/portfire";
        mkdir(host.cgroup_parent, 0755);
        return hand_down_controllers() ? CGROUPS_V2 : NO_CGROUPS;
    }
    for (size_t i = 0; i < controller_count(); i++)
        if (access(text("%s/%s/tasks", host.cgroup_parent, controllers[i]), W_OK) < 0)
            return NO_CGROUPS;
    return CGROUPS_V1;
}

int cgroup_create(const char *id, uint64_t memory_bytes)
{
    if (host.cgroups == NO_CGROUPS)
        return -1;
    bool v1 = host.cgroups == CGROUPS_V1;
    for (size_t i = 0; i < (v1 ? controller_count() : 1); i++)
        if (mkdir(directory_of(controllers[i], id), 0755) < 0 && (i == 0 || errno != EEXIST))
            must(-1, "create the cgroup of jail", id); /* two controllers may share a hierarchy */
    cgroup_limit_memory(id, memory_bytes);
    set("pids", id, "max", MAX_THREADS);
    if (v1)
        return -1;
    const char *directory = directory_of("", id);
    if (write_file(text("%s/memory.swap.max", directory), "0") < 0 && errno != ENOENT)
        must(-1, "forbid swapping in", directory);
    int fd = open(directory, O_DIRECTORY | O_CLOEXEC);
    must(fd, "open", directory);
    return fd;
}

void cgroup_join_v1(const char *id)
{
    /* A thread that moves only itself is spared the global lock that a process would wait for. */
    for (size_t i = 0; i < controller_count(); i++)
        must(write_file(text("%s/tasks", directory_of(controllers[i], id)), "0"),
             "join the cgroup of jail", id);
}

static void make_lent(const char *directory, const char *controls)
{
    if (mkdir(directory, 0755) < 0 && errno != EEXIST)
        must(-1, "create", directory);
    must(chown(directory, FIRST_MAPPED_ID, FIRST_MAPPED_ID), "hand over", directory);
    must(chown(text("%s/%s", directory, controls), FIRST_MAPPED_ID, FIRST_MAPPED_ID), "hand over", directory);
}

static void show_lent(const char *directory, const char *target)
{
    int fd = open(directory, O_PATH | O_CLOEXEC);
    must(fd, "open", directory);
    bind_mount(fd, target, MS_NODEV | MS_NOEXEC);
}

/* The container can make groups in its part, and the limits above that stay ours. */
void cgroup_lend(const char *id)
{
    if (host.cgroups == CGROUPS_V1) {
        for (size_t i = 0; i < COUNT(controllers); i++) {
            const char *lent = text("%s/lent", directory_of(controllers[i], id));
            make_lent(lent, "tasks");
            must(write_file(text("%s/tasks", lent), "0"), "join", lent);
            show_lent(lent, text("cgroup/%s", controllers[i]));
        }
        must(unshare(CLONE_NEWCGROUP), "make", "a cgroup namespace");
        return;
    }
    /* No process may be in a group that hands controllers down, and none can leave its namespace. */
    const char *whole = directory_of("", id), *lent = text("%s/lent", whole), *own = text("%s/agent", lent);
    make_lent(lent, "cgroup.procs");
    make_lent(own, "cgroup.procs");
    show_lent(lent, "cgroup");
    must(write_file(text("%s/cgroup.procs", lent), "0"), "join", lent);
    must(write_file(text("%s/cgroup.subtree_control", whole), CONTROLLERS), "hand down from", whole);
    int control = open(text("%s/cgroup.subtree_control", lent), O_WRONLY | O_CLOEXEC);
    must(unshare(CLONE_NEWCGROUP), "make", "a cgroup namespace");
    must(write_file(text("%s/cgroup.procs", own), "0"), "join", own);
    must(dprintf(control, CONTROLLERS), "hand down from", lent);
    close(control);
}

int cgroup_open_cpu_time(const char *id)
{
    const char *file = host.cgroups == CGROUPS_V1 ? "cpuacct.usage" : "cpu.stat";
    int fd = open(text("%s/%s", directory_of("cpuacct", id), file), O_RDONLY | O_CLOEXEC);
    must(fd, "open", file);
    return fd;
}

void cgroup_limit_cpu(const char *id, uint64_t percent)
{
    if (host.cgroups != NO_CGROUPS)
        set("cpu", id, host.cgroups == CGROUPS_V1 ? "cfs_quota_us" : "max",
            text("%" PRIu64, percent * CPU_PERIOD_US / 100));
}

void cgroup_limit_memory(const char *id, uint64_t bytes)
{
    if (host.cgroups != NO_CGROUPS)
        set("memory", id, host.cgroups == CGROUPS_V1 ? "limit_in_bytes" : "max",
            text("%" PRIu64, bytes));
}

static int remove_group(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)where;
    return type == FTW_DP && rmdir(path) < 0 && errno != ENOENT ? -1 : 0;
}

static int thaw(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)where;
    if (type == FTW_D)
        write_file(text("%s/freezer.state", path), "THAWED");
    return 0;
}

void cgroup_thaw(const char *id)
{
    if (host.cgroups == CGROUPS_V1)
        nftw(directory_of("freezer", id), thaw, 8, FTW_PHYS);
}

/* Every kind of jail's, since a helper also sweeps up after the others. */
void cgroup_remove(const char *id)
{
    for (size_t i = 0; host.cgroups != NO_CGROUPS && i < COUNT(controllers); i++) {
        const char *directory = directory_of(controllers[i], id);
        if (access(directory, F_OK) < 0 || rmdir(directory) == 0)
            continue;
        /* It has groups of its own, or a dead process's last threads take a moment to leave. */
        for (int attempt = 0; nftw(directory, remove_group, 8, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT; attempt++) {
            if (errno != EBUSY || attempt == 5000)
                must(-1, "remove", directory);
            usleep(2000);
        }
    }
}
