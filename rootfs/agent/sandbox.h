/*
 * A writable guest as a whole. Its jobs share one set of limits, and are frozen together. Its
 * workers share only the memory, so files can be moved whatever the jobs do.
 */
#pragma once

#include "cgroup.h"
#include "stream.h"

/* Makes the cgroups, or dies. */
void sandbox_open(void);

/* NULL unless the guest is writable. */
const struct cgroup *sandbox_workers(void);
const struct cgroup *sandbox_jobs(void);

/* Microseconds on a clock that stands still while the jobs are frozen. */
uint64_t sandbox_time(void);
bool sandbox_is_frozen(void);

/* How often a job was refused one more process. */
uint64_t sandbox_refused_forks(void);

void sandbox_confine(struct stream *stream, struct reader *request);
void sandbox_hold(struct stream *stream, struct reader *request);
void sandbox_allow_sudo(struct stream *stream, struct reader *request);
void sandbox_usage(struct stream *stream, struct reader *request);
