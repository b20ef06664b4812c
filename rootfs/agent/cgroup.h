/*
 * A cgroup for each spawned process and all its descendants. A VM has cgroup v2. A container has
 * what its host lends, and gVisor imitates a part of v1. Failures return -1 with errno set.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
    uint32_t id;
    int directory;
    int peak; /* zero, or memory.peak as it counts from its last limit */
    char name[48]; /* from the root of a hierarchy */
    uint64_t cpu_before, host_cpu_before;
};

enum gauge { CPU_US, MEMORY, CACHE, PEAK_MEMORY, OOM_KILLS, TASKS, REFUSED_FORKS };

struct limits {
    uint64_t memory;
    uint32_t tasks, cpu_percent;
};

/* One of these comes first. They die if they fail. */
void cgroups_open(void);
void cgroups_open_lent(void);

int cgroup_make(struct cgroup *group, const char *name, bool has_children);

/* Where cgroup_create puts groups from now on. */
void cgroup_nest_in(const struct cgroup *group);

int cgroup_create(struct cgroup *group, uint32_t id);
int cgroup_limit_memory(const struct cgroup *group, uint64_t bytes);

/* Its peak of memory counts from here on, so that a rehearsal is not in it. */
int cgroup_limit(struct cgroup *group, struct limits limits);

int cgroup_freeze(const struct cgroup *group, bool frozen);
void cgroup_kill(const struct cgroup *group);

/* Fails with EBUSY while a member is alive. */
int cgroup_remove(struct cgroup *group);

/* Its CPU time counts from now on. */
void cgroup_restart_cpu(struct cgroup *group);

uint64_t cgroup_gauge(const struct cgroup *group, enum gauge gauge);

/* Like fork, but the child is in the group when this returns, and all its memory is charged there. */
pid_t cgroup_fork(const struct cgroup *group);

/* Whether this process was killed for memory, as far as the kernel tells. */
bool was_oom_victim(pid_t pid);
