#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch.h"
#include "report.h"
#include "scratch.h"
#include "util.h"

enum { MAX_PROCESSES = 32, CHECK_EVERY_US = 200000 };

enum state { FREE, SPAWNED, STARTED, DEAD };

struct process {
    enum state state;
    pid_t pid;
    struct cgroup group;
    int fds[PROCESS_FDS];
    uint32_t findings;

    /* In microseconds, from START on. */
    uint64_t started_at, deadline, next_check, cpu_limit;
    uint64_t frozen_at; /* zero while it runs */

    uint8_t report[REPORT_BYTES];
};

static struct process processes[MAX_PROCESSES];

static struct process *find(uint32_t id)
{
    for (size_t i = 0; i < MAX_PROCESSES; i++)
        if (processes[i].state != FREE && processes[i].group.id == id)
            return &processes[i];
    return NULL;
}

const struct cgroup *process_cgroup(uint32_t id)
{
    const struct process *process = find(id);
    return process ? &process->group : NULL;
}

bool process_lives(uint32_t id)
{
    const struct process *process = find(id);
    return process && process->state != DEAD;
}

const struct cgroup *process_running(void)
{
    for (size_t i = 0; i < MAX_PROCESSES; i++)
        if (processes[i].state == STARTED)
            return &processes[i].group;
    return NULL;
}

/* The process that a fully read request names. Without one, fails the stream. */
static struct process *claim(struct stream *stream, const struct reader *request, uint32_t id)
{
    struct process *process = request->bad ? NULL : find(id);
    if (process)
        stream->owner = process;
    else
        stream_fail(stream, request->bad ? EINVAL : ESRCH, "find the process");
    return process;
}

static void close_pipes(int fds[PROCESS_FDS])
{
    for (int fd = 0; fd < PROCESS_FDS; fd++)
        close_fd(&fds[fd]);
}

static int open_pipes(int ours[PROCESS_FDS], int theirs[PROCESS_FDS])
{
    for (int fd = 0; fd < PROCESS_FDS; fd++) {
        int ends[2], child_writes = fd == STDOUT_FILENO || fd == STDERR_FILENO;
        if (pipe2(ends, O_CLOEXEC) < 0)
            return -1;
        theirs[fd] = ends[child_writes];
        ours[fd] = ends[!child_writes];
        if (fcntl(ours[fd], F_SETFL, O_NONBLOCK) < 0)
            return -1;
    }
    return 0;
}

static int spawn(uint32_t id, struct launch *plan)
{
    struct process *process = processes;
    while (process->state != FREE)
        if (++process == processes + MAX_PROCESSES)
            return EAGAIN;
    *process = (struct process){.pid = -1, .fds = {-1, -1, -1, -1}};
    if (cgroup_create(&process->group, id) < 0)
        return errno;
    bool piped = make_as(plan->uid) == 0 && open_pipes(process->fds, plan->fds) == 0;
    if (make_as(0) == 0 && piped && (process->pid = cgroup_fork(&process->group)) == 0)
        launch(plan);
    close_pipes(plan->fds);
    if (process->pid > 0) {
        process->state = SPAWNED;
        return 0;
    }
    int error = errno;
    close_pipes(process->fds);
    cgroup_remove(&process->group);
    return error;
}

void process_spawn(struct stream *stream, struct reader *request)
{
    struct launch plan = {.fds = {-1, -1, -1, -1}};
    uint32_t id = take_u32(request);
    plan.held = take_u32(request) != 0;
    plan.uid = take_u32(request);
    plan.gid = take_u32(request);
    plan.directory = take_string(request);
    plan.arguments = take_strings(request);
    plan.environment = take_strings(request);
    plan.guard = *request;
    int error = request->bad || !plan.arguments || !plan.arguments[0] ? EINVAL : spawn(id, &plan);
    free(plan.arguments);
    free(plan.environment);
    if (error)
        stream_fail(stream, error, "spawn");
    else
        stream_succeed(stream, NULL, 0);
}

void process_limit(struct stream *stream, struct reader *request)
{
    uint32_t id = take_u32(request);
    uint64_t memory = take_u64(request), scratch = take_u64(request);
    uint32_t tasks = take_u32(request), cpu_percent = take_u32(request);
    struct process *process = claim(stream, request, id);
    if (!process)
        return;
    if (cgroup_limit(&process->group, (struct limits){memory, tasks, cpu_percent}) < 0)
        stream_fail(stream, errno, "limit the cgroup");
    else if (scratch_resize(scratch) < 0)
        stream_fail(stream, errno, "resize the scratch space");
    else
        stream_succeed(stream, NULL, 0);
}

static void report_when_dead(struct stream *stream)
{
    struct process *process = stream->owner;
    if (process->state == DEAD)
        stream_succeed(stream, process->report, sizeof process->report);
}

void process_start(struct stream *stream, struct reader *request)
{
    uint32_t id = take_u32(request);
    uint64_t timeout = take_u64(request), cpu_limit = take_u64(request);
    struct process *process = claim(stream, request, id);
    if (!process)
        return;
    if (process->state == SPAWNED) {
        process->state = STARTED;
        cgroup_restart_cpu(&process->group);
        process->cpu_limit = cpu_limit;
        process->started_at = monotonic_us();
        process->deadline = process->started_at + timeout;
        process->next_check = process->started_at + (cpu_limit > 0 ? 0 : CHECK_EVERY_US);
    }
    stream->sink = &process->fds[CONTROL_FD];
    stream->on_progress = report_when_dead;
}

static void finish_when_closed(struct stream *stream)
{
    if (*stream->sink < 0)
        stream_succeed(stream, NULL, 0);
}

void process_input(struct stream *stream, struct reader *request)
{
    uint32_t id = take_u32(request), fd = take_u32(request);
    request->bad |= fd != STDIN_FILENO && fd != CONTROL_FD;
    struct process *process = claim(stream, request, id);
    if (!process)
        return;
    stream->sink = &process->fds[fd];
    stream->on_progress = finish_when_closed;
}

static void finish_when_drained(struct stream *stream)
{
    const struct process *process = stream->owner;
    stream->draining = process->state == DEAD;
    if (*stream->source >= 0)
        return;
    uint8_t dropped[8];
    put_u64(dropped, stream->dropped);
    stream_succeed(stream, dropped, sizeof dropped);
}

void process_output(struct stream *stream, struct reader *request)
{
    uint32_t id = take_u32(request), fd = take_u32(request);
    stream->allowance = take_u64(request);
    request->bad |= fd != STDOUT_FILENO && fd != STDERR_FILENO;
    struct process *process = claim(stream, request, id);
    if (!process)
        return;
    stream->source = &process->fds[fd];
    stream->on_progress = finish_when_drained;
}

static void kill_for(struct process *process, enum finding reason)
{
    if (process->state == DEAD || (process->findings & KILLED_BY_AGENT))
        return;
    process->findings |= reason;
    cgroup_kill(&process->group);
}

void process_kill(struct stream *stream, struct reader *request)
{
    struct process *process = claim(stream, request, take_u32(request));
    if (!process)
        return;
    kill_for(process, KILLED_BY_HOST);
    stream_succeed(stream, NULL, 0);
}

/* Its clocks stand still while it is frozen. */
static void make_up_for_freezing(struct process *process)
{
    uint64_t frozen = process->frozen_at ? monotonic_us() - process->frozen_at : 0;
    process->started_at += frozen;
    process->deadline += frozen;
    process->frozen_at = 0;
}

void process_freeze(struct stream *stream, struct reader *request)
{
    uint32_t id = take_u32(request), frozen = take_u32(request);
    struct process *process = claim(stream, request, id);
    if (!process)
        return;
    if (cgroup_freeze(&process->group, frozen) < 0) {
        stream_fail(stream, errno, "freeze the cgroup");
        return;
    }
    make_up_for_freezing(process);
    if (frozen && process->state == STARTED)
        process->frozen_at = monotonic_us();
    stream_succeed(stream, NULL, 0);
}

/* Every member's death ends in a SIGCHLD to PID 1, and so in another try. */
static void release_when_empty(struct stream *stream)
{
    struct process *process = stream->owner;
    if (process->state != DEAD)
        return;
    if (cgroup_remove(&process->group) < 0) {
        if (errno != EBUSY)
            stream_fail(stream, errno, "remove the cgroup");
        return;
    }
    stream_succeed(stream, NULL, 0);
    streams_cancel(process);
    close_pipes(process->fds);
    process->state = FREE;
}

void process_release(struct stream *stream, struct reader *request)
{
    struct process *process = claim(stream, request, take_u32(request));
    if (!process)
        return;
    kill_for(process, KILLED_BY_HOST);
    stream->on_progress = release_when_empty;
}

static void record_death(struct process *process, int status)
{
    const struct cgroup *group = &process->group;
    bool started = process->state == STARTED;
    make_up_for_freezing(process);
    uint64_t wall = started ? monotonic_us() - process->started_at : 0;
    uint32_t findings = process->findings;
    if (started && scratch_is_full())
        findings |= HIT_SCRATCH;
    if (cgroup_gauge(group, REFUSED_FORKS) > 0)
        findings |= HIT_PROCESSES;
    uint64_t cpu = started ? cgroup_gauge(group, CPU_US) : 0;
    report_write(process->report, group, (struct death){process->pid, status, findings, wall, cpu});
    process->state = DEAD;
}

void processes_reaped(pid_t pid, int status)
{
    for (size_t i = 0; i < MAX_PROCESSES; i++) {
        struct process *process = &processes[i];
        if ((process->state != SPAWNED && process->state != STARTED) || process->pid != pid)
            continue;
        if (cgroup_gauge(&process->group, TASKS) > 0)
            cgroup_kill(&process->group);
        record_death(process, status);
    }
}

void processes_notice_exits(void)
{
    for (struct process *process = processes; process < processes + MAX_PROCESSES; process++) {
        int status;
        if (process->state == STARTED && cgroup_gauge(&process->group, TASKS) == 1 &&
            is_exiting(process->pid, &status) && WIFEXITED(status))
            record_death(process, status);
    }
}

void processes_check_scratch(void)
{
    if (!scratch_is_full())
        return;
    for (size_t i = 0; i < MAX_PROCESSES; i++)
        if (processes[i].state == STARTED)
            processes[i].findings |= HIT_SCRATCH;
}

static void check(struct process *process, uint64_t now)
{
    static uint64_t cores;
    uint64_t wait = CHECK_EVERY_US;
    processes_check_scratch();
    if (process->cpu_limit > 0) {
        if (cores == 0)
            cores = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
        uint64_t used = cgroup_gauge(&process->group, CPU_US);
        if (used >= process->cpu_limit)
            kill_for(process, KILLED_AT_CPU_LIMIT);
        else /* even on every core it can't use up the rest sooner */
            wait = least(wait, (process->cpu_limit - used) / cores + 1000);
    }
    process->next_check = now + wait;
}

int processes_enforce(void)
{
    uint64_t now = 0, next = UINT64_MAX;
    for (size_t i = 0; i < MAX_PROCESSES; i++) {
        struct process *process = &processes[i];
        if (process->state != STARTED || process->frozen_at)
            continue;
        now = monotonic_us();
        if (now >= process->deadline)
            kill_for(process, KILLED_AT_TIMEOUT);
        else if (now >= process->next_check)
            check(process, now);
        if (!(process->findings & KILLED_BY_AGENT))
            next = least(next, least(process->deadline, process->next_check));
    }
    if (next == UINT64_MAX)
        return -1;
    return next > now ? (int)((next - now + 999) / 1000) : 0;
}
