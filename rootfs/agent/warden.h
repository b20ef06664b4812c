/*
 * gVisor has no limit on memory, no freezer, and no count of refused forks. The warden stands in
 * for them, mostly by looking often, and the host's cgroup holds whatever it misses. It does nothing on
 * other kernels.
 */
#pragma once

#include "cgroup.h"

/* What is in use by now is not the program's. The descriptor has the CPU time of the host's cgroup. */
void warden_open(int host_cpu);

/* In microseconds. */
uint64_t warden_host_cpu(void);

/* One group is watched at a time: the one that was limited last. */
void warden_limit(const struct cgroup *group, struct limits limits);
void warden_restart_peak(void);
void warden_forget(const struct cgroup *group);

/* Keeps this group stopped, or none. Returns whether that is a change. */
bool warden_freeze(const struct cgroup *group);

/* Looks, if it is time to, and shortens a poll's timeout to the next time. */
void warden_look(bool busy, int *timeout);

/* For just before the dead are reaped. */
void warden_count_tasks(void);

uint64_t warden_gauge(const struct cgroup *group, enum gauge gauge);
bool warden_killed(pid_t pid);
