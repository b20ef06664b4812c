#include "sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util.h"

#define WHOLE "/sys/fs/cgroup/sandbox"

static struct cgroup whole = {.directory = -1}, jobs = {.directory = -1}, workers = {.directory = -1};
static uint64_t frozen_at, frozen_for;

static void make(struct cgroup *group, const char *path, bool has_children)
{
    if (mkdir(path, 0755) < 0 || (group->directory = open(path, O_DIRECTORY | O_CLOEXEC)) < 0 ||
        (has_children &&
         write_text(group->directory, "cgroup.subtree_control", "+cpu +memory +pids") < 0))
        die("create", path);
}

void sandbox_open(void)
{
    make(&whole, WHOLE, true);
    make(&workers, WHOLE "/workers", false);
    make(&jobs, WHOLE "/jobs", true);
    cgroup_nest_in(WHOLE "/jobs");
}

const struct cgroup *sandbox_workers(void)
{
    return workers.directory < 0 ? NULL : &workers;
}

const struct cgroup *sandbox_jobs(void)
{
    return jobs.directory < 0 ? NULL : &jobs;
}

uint64_t sandbox_time(void)
{
    return (frozen_at ? frozen_at : monotonic_us()) - frozen_for;
}

bool sandbox_is_frozen(void)
{
    return frozen_at != 0;
}

uint64_t sandbox_refused_forks(void)
{
    return cgroup_read(&jobs, "pids.events", "max ");
}

void sandbox_confine(struct stream *stream, struct reader *request)
{
    uint64_t memory = take_u64(request);
    uint32_t tasks = take_u32(request), cpu_percent = take_u32(request);
    /* No death frees shared memory, so it must never be able to take all there is. */
    char most[24], half[32];
    snprintf(most, sizeof most, "%" PRIu64, memory);
    snprintf(half, sizeof half, "size=%" PRIu64, memory / 2);
    if (request->bad)
        stream_fail(stream, EINVAL, "read the request");
    else if (write_text(whole.directory, "memory.max", most) < 0 ||
             cgroup_limit(&jobs, memory, tasks, cpu_percent) < 0 ||
             mount(NULL, "/dev/shm", NULL, MS_REMOUNT | MS_NOSUID | MS_NODEV, half) < 0)
        stream_fail(stream, errno, "limit the sandbox");
    else
        stream_succeed(stream, NULL, 0);
}

void sandbox_hold(struct stream *stream, struct reader *request)
{
    bool frozen = take_u32(request) != 0;
    if (write_text(jobs.directory, "cgroup.freeze", frozen ? "1" : "0") < 0) {
        stream_fail(stream, errno, "freeze the sandbox");
        return;
    }
    uint64_t now = monotonic_us();
    frozen_for += frozen_at ? now - frozen_at : 0;
    frozen_at = frozen ? now : 0;
    stream_succeed(stream, NULL, 0);
}

/* A process gains a privilege only with both: no other mount honours a set-uid bit. */
void sandbox_allow_sudo(struct stream *stream, struct reader *request)
{
    enum { NEW_PROCESSES = 1, SET_UID = 2 };
    uint32_t flags = take_u32(request);
    unsigned long always = MS_REMOUNT | MS_BIND | MS_NODEV | MS_NOATIME;
    errno = EINVAL;
    if (whole.directory < 0 || mount(NULL, "/", NULL, always | (flags & SET_UID ? 0 : MS_NOSUID), NULL) < 0) {
        stream_fail(stream, errno, "remount the root");
        return;
    }
    users_may_rise = flags & NEW_PROCESSES;
    stream_succeed(stream, NULL, 0);
}

void sandbox_usage(struct stream *stream, struct reader *request)
{
    (void)request;
    struct statfs disk = {0};
    statfs("/", &disk);
    uint8_t usage[40], *at = put_u64(usage, cgroup_read(&whole, "cpu.stat", "usage_usec "));
    at = put_u64(at, cgroup_read(&whole, "memory.current", ""));
    at = put_u64(at, cgroup_read(&whole, "memory.stat", "\nfile "));
    at = put_u64(at, (disk.f_blocks - disk.f_bfree) * (uint64_t)disk.f_bsize);
    put_u64(at, disk.f_bavail * (uint64_t)disk.f_bsize);
    stream_succeed(stream, usage, sizeof usage);
}
