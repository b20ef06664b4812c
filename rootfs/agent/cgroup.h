/* A cgroup for each spawned process and all its descendants. Failures return -1 with errno set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
    uint32_t id;
    int directory;
};

/* Where groups are created from now on. */
void cgroup_nest_in(const char *path);

int cgroup_create(struct cgroup *group, uint32_t id);
int cgroup_limit(const struct cgroup *group, uint64_t memory, uint32_t tasks, uint32_t cpu_percent);
void cgroup_kill(const struct cgroup *group);

/* Fails with EBUSY while a member is alive. */
int cgroup_remove(struct cgroup *group);

/* The number after `key` in one of the group's files, or the file's first when `key` is empty. */
uint64_t cgroup_read(const struct cgroup *group, const char *file, const char *key);

/* Like fork, but the child is born in the group, so that all its memory is charged there. */
pid_t cgroup_fork(const struct cgroup *group);

/* Whether the kernel's log names this process as the OOM killer's victim. */
bool was_oom_victim(pid_t pid);
