/*
 * Spawned processes. Each has an id chosen by the host, a cgroup and four pipes. It stays in the
 * table after its death, with its report and its unread output, until the host releases it.
 */
#pragma once

#include <sys/types.h>

#include "cgroup.h"
#include "stream.h"

void process_spawn(struct stream *stream, struct reader *request);
void process_limit(struct stream *stream, struct reader *request);
void process_start(struct stream *stream, struct reader *request);
void process_input(struct stream *stream, struct reader *request);
void process_output(struct stream *stream, struct reader *request);
void process_kill(struct stream *stream, struct reader *request);
void process_freeze(struct stream *stream, struct reader *request);
void process_release(struct stream *stream, struct reader *request);

/* NULL when there is no such process. */
const struct cgroup *process_cgroup(uint32_t id);

bool process_lives(uint32_t id);

/* The cgroup of one that has started and not ended, or NULL. */
const struct cgroup *process_running(void);

/* Ignores a pid that it did not spawn, such as an adopted orphan's. */
void processes_reaped(pid_t pid, int status);

/* Reports a plain exit without waiting while the kernel frees the process's memory. */
void processes_notice_exits(void);

/* Notes against every running process whether the scratch space is full. */
void processes_check_scratch(void);

/* Kills what is past a deadline. Returns the milliseconds until it next wants a turn, or -1. */
int processes_enforce(void);
