#include "sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "kernel.h"
#include "util.h"

static struct cgroup whole = {.directory = -1}, jobs = {.directory = -1}, workers = {.directory = -1};
static uint64_t frozen_at, frozen_for;

void sandbox_open(void)
{
    if (cgroup_make(&whole, "sandbox", true) < 0 || cgroup_make(&workers, "sandbox/workers", false) < 0 ||
        cgroup_make(&jobs, "sandbox/jobs", true) < 0)
        die("create", "the sandbox's cgroups");
    cgroup_nest_in(&jobs);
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
    return cgroup_gauge(&jobs, REFUSED_FORKS);
}

void sandbox_confine(struct stream *stream, struct reader *request)
{
    uint64_t memory = take_u64(request);
    uint32_t tasks = take_u32(request), cpu_percent = take_u32(request);
    /* No death frees shared memory, so it must never be able to take all there is. */
    char half[32];
    snprintf(half, sizeof half, "size=%" PRIu64, memory / 2);
    if (request->bad)
        stream_fail(stream, EINVAL, "read the request");
    else if (cgroup_limit_memory(&whole, memory) < 0 ||
             cgroup_limit(&jobs, (struct limits){memory, tasks, cpu_percent}) < 0 ||
             (!is_contained() && mount(NULL, "/dev/shm", NULL, MS_REMOUNT | MS_NOSUID | MS_NODEV, half) < 0))
        stream_fail(stream, errno, "limit the sandbox");
    else
        stream_succeed(stream, NULL, 0);
}

void sandbox_hold(struct stream *stream, struct reader *request)
{
    bool frozen = take_u32(request) != 0;
    if (cgroup_freeze(&jobs, frozen) < 0) {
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
    if (whole.directory < 0 ||
        (is_contained() ? (flags & SET_UID) != 0
                        : mount(NULL, "/", NULL, always | (flags & SET_UID ? 0 : MS_NOSUID), NULL) < 0)) {
        stream_fail(stream, errno, "remount the root");
        return;
    }
    users_may_rise = !is_contained() && (flags & NEW_PROCESSES);
    stream_succeed(stream, NULL, 0);
}

void sandbox_usage(struct stream *stream, struct reader *request)
{
    (void)request;
    struct statfs disk = {0};
    statfs("/", &disk);
    uint8_t usage[40], *at = put_u64(usage, cgroup_gauge(&whole, CPU_US));
    at = put_u64(at, cgroup_gauge(&whole, MEMORY));
    at = put_u64(at, cgroup_gauge(&whole, CACHE));
    at = put_u64(at, (disk.f_blocks - disk.f_bfree) * (uint64_t)disk.f_bsize);
    put_u64(at, disk.f_bavail * (uint64_t)disk.f_bsize);
    stream_succeed(stream, usage, sizeof usage);
}
