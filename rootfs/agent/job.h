/*
 * Jobs: the processes of a writable guest, known by their pids. All that is known of one is kept
 * here, so it outlives the daemon, and is in every snapshot. One that has ended is forgotten when
 * its room is needed.
 */
#pragma once

#include "backlog.h"
#include "report.h"
#include "stream.h"

enum { MAX_JOBS = 128, JOB_POLL_FDS = 2 * MAX_JOBS };

struct job {
    pid_t pid; /* 0 when free */
    struct cgroup group;
    char label[4096]; /* the host's own note */
    bool terminal, dead;
    int input;
    struct backlog outputs[2];

    unsigned followers;
    uint64_t awaited_until; /* a follower is expected, or expected back */

    uint64_t started_at, deadline, refused_forks;
    uint32_t findings;
    uint8_t report[REPORT_BYTES];
};

/* The job that a fully read request names. Without one, fails the stream. */
struct job *job_claim(struct stream *stream, const struct reader *request, uint32_t pid);

void job_await_follower(struct job *job);

void job_spawn(struct stream *stream, struct reader *request);
void job_control(struct stream *stream, struct reader *request);

/* For a worker. Out: (pid, whether it is dead, label), repeated. */
int jobs_list(struct reader *request);

/* Ignores a pid that is no job's. */
void jobs_reaped(pid_t pid, int status);

/* Kills what is past its deadline, and shortens *timeout to when it next wants a turn. */
size_t jobs_watch(struct pollfd fds[JOB_POLL_FDS], int *timeout);
void jobs_pump(const struct pollfd fds[JOB_POLL_FDS]);
