/* cgroup.h on cgroup v1, which has a hierarchy for each controller. */
#pragma once

#include "cgroup.h"

enum { CPU_PERIOD_US = 200000 };

/* gVisor's own. Returns the directory that they are in. */
int v1_mount(void);

void v1_open(int hierarchies);
int v1_make(struct cgroup *group);
int v1_limit_memory(const struct cgroup *group, uint64_t bytes);
int v1_limit(const struct cgroup *group, struct limits limits);
int v1_freeze(const struct cgroup *group, bool frozen);
void v1_kill(const struct cgroup *group);
int v1_remove(const struct cgroup *group);
uint64_t v1_gauge(const struct cgroup *group, enum gauge gauge);

/* The child's tasks count against `counted`: the group itself, or one above it. */
pid_t v1_fork(const struct cgroup *group, const struct cgroup *counted);

/* Calls it for each process in the group and below. Returns a hash of their pids. */
uint64_t v1_each_process(int directory, void (*visit)(pid_t, void *), void *context);
