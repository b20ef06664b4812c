/* A cgroup for each VMM. Its limits hold even when the guest's kernel has been taken over. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "helper.h"

#define MAX_THREADS "256"

enum { CPU_PERIOD_US = 100000 };

static const char *const controllers[] = {"cpu", "memory", "pids"};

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
    return write_file(control, "+cpu +memory +pids") == 0;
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
    for (size_t i = 0; i < COUNT(controllers); i++)
        if (access(text("%s/%s/tasks", host.cgroup_parent, controllers[i]), W_OK) < 0)
            return NO_CGROUPS;
    return CGROUPS_V1;
}

int cgroup_create(const char *id, uint64_t memory_bytes)
{
    if (host.cgroups == NO_CGROUPS)
        return -1;
    bool v1 = host.cgroups == CGROUPS_V1;
    for (size_t i = 0; i < (v1 ? COUNT(controllers) : 1); i++)
        must(mkdir(directory_of(controllers[i], id), 0755), "create the cgroup of jail", id);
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
    for (size_t i = 0; i < COUNT(controllers); i++)
        must(write_file(text("%s/tasks", directory_of(controllers[i], id)), "0"),
             "join the cgroup of jail", id);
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

void cgroup_remove(const char *id)
{
    for (size_t i = 0; host.cgroups != NO_CGROUPS && i < COUNT(controllers); i++) {
        /* A dead process's last threads take a moment to leave. */
        const char *directory = directory_of(controllers[i], id);
        for (int attempt = 0; rmdir(directory) < 0 && errno != ENOENT; attempt++) {
            if (errno != EBUSY || attempt == 5000)
                must(-1, "remove", directory);
            usleep(2000);
        }
    }
}
