#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "kernel.h"
#include "launch.h"
#include "record.h"
#include "sandbox.h"
#include "util.h"

enum { AWAIT_US = 5000000, KEPT_OF_THE_DEAD = 16 << 20, FIRST_GROUP = 1 << 16 };
enum control { SIGNAL, RESIZE, END_INPUT };

static struct job jobs[MAX_JOBS];
static size_t used, watched;

struct job *job_claim(struct stream *stream, const struct reader *request, uint32_t pid)
{
    struct job *newest = NULL; /* pids come round again */
    for (struct job *job = jobs; job < jobs + used && !request->bad && pid != 0; job++)
        if ((uint32_t)job->pid == pid && (!newest || job->started_at > newest->started_at))
            newest = job;
    if (!newest)
        stream_fail(stream, request->bad ? EINVAL : ESRCH, "find the process");
    return newest;
}

void job_await_follower(struct job *job)
{
    job->awaited_until = sandbox_time() + AWAIT_US;
}

static bool is_followed(const struct job *job, uint64_t now)
{
    return job->followers > 0 || now < job->awaited_until;
}

static void forget(struct job *job)
{
    close_fd(&job->input);
    backlog_close(&job->outputs[0]);
    backlog_close(&job->outputs[1]);
    if (job->group.directory >= 0)
        cgroup_remove(&job->group);
    close_fd(&job->group.directory);
    *job = (struct job){0};
}

/* Its orphans would die of a closed pipe, so a job stays while they hold one. */
static bool can_be_forgotten(const struct job *job)
{
    return job->dead && job->followers == 0 && job->outputs[0].fd < 0 && job->outputs[1].fd < 0;
}

static struct job *make_room(void)
{
    for (;;) {
        struct job *free_slot = used < MAX_JOBS ? &jobs[used] : NULL, *oldest = NULL;
        uint64_t kept = 0;
        for (struct job *job = jobs + used; job-- > jobs;) {
            if (job->pid == 0)
                free_slot = job;
            if (!can_be_forgotten(job))
                continue;
            kept += least(job->outputs[0].end, BACKLOG_BYTES) +
                    least(job->outputs[1].end, BACKLOG_BYTES);
            if (!oldest || job->awaited_until < oldest->awaited_until)
                oldest = job;
        }
        if (!oldest || (free_slot && kept <= KEPT_OF_THE_DEAD)) {
            used += free_slot == jobs + used;
            return free_slot;
        }
        forget(oldest);
    }
}

static int open_pipes(struct job *job, int theirs[PROCESS_FDS])
{
    int *ours[] = {&job->input, &job->outputs[0].fd, &job->outputs[1].fd};
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        int ends[2], child_writes = fd != STDIN_FILENO;
        if (pipe2(ends, O_CLOEXEC) < 0)
            return -1;
        theirs[fd] = ends[child_writes];
        *ours[fd] = ends[!child_writes];
        if (fcntl(*ours[fd], F_SETFL, O_NONBLOCK) < 0)
            return -1;
    }
    return 0;
}

static int open_peer(int terminal)
{
    enum { FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC };
    if (kernel != GVISOR)
        return ioctl(terminal, TIOCGPTPEER, FLAGS);
    char path[32];
    unsigned number = 0;
    if (ioctl(terminal, TIOCGPTN, &number) < 0)
        return -1;
    snprintf(path, sizeof path, "/dev/pts/%u", number);
    return open(path, FLAGS);
}

static int open_terminal(struct job *job, int theirs[PROCESS_FDS], const struct winsize *size)
{
    struct termios modes;
    job->outputs[1].complete = true;
    job->input = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (job->input < 0 || unlockpt(job->input) < 0 || ioctl(job->input, TIOCSWINSZ, size) < 0 ||
        tcgetattr(job->input, &modes) < 0)
        return -1;
    modes.c_iflag |= IUTF8;
    if (tcsetattr(job->input, TCSANOW, &modes) < 0)
        return -1;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if ((theirs[fd] = open_peer(job->input)) < 0)
            return -1;
    return job->outputs[0].fd = fcntl(job->input, F_DUPFD_CLOEXEC, 0);
}

static int spawn(struct job *job, struct launch *plan, const struct winsize *size, uint64_t limit)
{
    static uint32_t last_group = FIRST_GROUP;
    job->input = job->group.directory = job->outputs[0].fd = job->outputs[1].fd = -1;
    bool piped = backlog_open(&job->outputs[0], limit) == 0 && backlog_open(&job->outputs[1], limit) == 0 &&
                 cgroup_create(&job->group, ++last_group) == 0 && make_as(plan->uid) == 0 &&
                 (job->terminal ? open_terminal(job, plan->fds, size) : open_pipes(job, plan->fds)) >= 0;
    if (make_as(0) == 0 && piped && (job->pid = cgroup_fork(&job->group)) == 0)
        launch(plan);
    for (int fd = 0; fd < PROCESS_FDS; fd++)
        close_fd(&plan->fds[fd]);
    return job->pid > 0 ? 0 : errno;
}

static struct winsize take_size(struct reader *request)
{
    uint32_t columns = take_u32(request);
    return (struct winsize){.ws_col = (uint16_t)columns, .ws_row = (uint16_t)take_u32(request)};
}

void job_spawn(struct stream *stream, struct reader *request)
{
    struct launch plan = {.fds = {-1, -1, -1, -1}};
    plan.uid = take_u32(request);
    plan.gid = take_u32(request);
    plan.directory = take_string(request);
    plan.arguments = take_strings(request);
    plan.environment = take_strings(request);
    struct winsize size = take_size(request);
    plan.terminal = size.ws_col > 0;
    uint64_t timeout = take_u64(request), limit = take_u64(request);
    const char *label = take_string(request);
    plan.guard = *request;

    int error = request->bad || !plan.arguments || !plan.arguments[0] ? EINVAL : EAGAIN;
    struct job *job = error == EINVAL ? NULL : make_room();
    if (job) {
        uint64_t now = sandbox_time();
        *job = (struct job){.terminal = plan.terminal,
                            .started_at = now,
                            .deadline = timeout > 0 ? now + timeout : UINT64_MAX,
                            .refused_forks = sandbox_refused_forks()};
        job_await_follower(job);
        snprintf(job->label, sizeof job->label, "%s", label);
        error = spawn(job, &plan, &size, limit);
    }
    free(plan.arguments);
    free(plan.environment);
    if (!job || error) {
        if (job)
            forget(job);
        stream_fail(stream, error, "spawn");
        return;
    }
    uint8_t pid[4];
    put_u32(pid, (uint32_t)job->pid);
    stream_succeed(stream, pid, sizeof pid);
}

/* SIGKILL reaches every descendant, also of a job that has ended. Other signals, its group. */
static int send_signal(struct job *job, uint32_t number)
{
    if (number == SIGKILL) {
        cgroup_kill(&job->group);
        return 0;
    }
    /* A child that has not run yet has no group of its own. */
    return job->dead || kill(-job->pid, (int)number) == 0 ? 0 : kill(job->pid, (int)number);
}

static int control(struct job *job, uint32_t verb, struct reader *request)
{
    errno = ENOTTY;
    switch (verb) {
    case SIGNAL:
        return send_signal(job, take_u32(request));
    case RESIZE: {
        struct winsize size = take_size(request);
        return !job->terminal ? -1 : job->dead ? 0 : ioctl(job->input, TIOCSWINSZ, &size);
    }
    case END_INPUT:
        if (job->terminal && !job->dead)
            return write_all(job->input, "\4", 1);
        close_fd(&job->input);
        return 0;
    default:
        return -1;
    }
}

void job_control(struct stream *stream, struct reader *request)
{
    uint32_t pid = take_u32(request), verb = take_u32(request);
    struct job *job = job_claim(stream, request, pid);
    if (job && control(job, verb, request) < 0)
        stream_fail(stream, errno, "control the process");
    else if (job)
        stream_succeed(stream, NULL, 0);
}

int jobs_list(struct reader *request)
{
    (void)request;
    for (const struct job *job = jobs; job < jobs + used; job++)
        if (job->pid != 0 && (send_u64((uint64_t)job->pid) < 0 || send_u64(job->dead) < 0 ||
                              send_string(job->label) < 0))
            return -1;
    return 0;
}

void jobs_reaped(pid_t pid, int status)
{
    for (struct job *job = jobs; job < jobs + used; job++) {
        if (job->pid != pid || job->dead)
            continue;
        /* Some kernels count a refusal where the limit is, and others where the fork was. */
        if (sandbox_refused_forks() > job->refused_forks || cgroup_gauge(&job->group, REFUSED_FORKS) > 0)
            job->findings |= HIT_PROCESSES;
        report_write(job->report, &job->group,
                     (struct death){pid, status, job->findings, sandbox_time() - job->started_at,
                                    cgroup_gauge(&job->group, CPU_US)});
        job->dead = job->outputs[0].draining = job->outputs[1].draining = true;
        close_fd(&job->input);
    }
}

static void wake_by(uint64_t moment, uint64_t now, int *timeout)
{
    int wait = moment <= now ? 0 : (int)least((moment - now) / 1000 + 1, INT32_MAX);
    if (*timeout < 0 || wait < *timeout)
        *timeout = wait;
}

size_t jobs_watch(struct pollfd fds[JOB_POLL_FDS], int *timeout)
{
    uint64_t now = used > 0 ? sandbox_time() : 0;
    watched = used;
    for (size_t i = 0; i < 2 * watched; i++) {
        struct job *job = &jobs[i / 2];
        const struct backlog *output = &job->outputs[i % 2];
        bool has_room = job->pid != 0 && backlog_has_room(output, is_followed(job, now));
        fds[i] = (struct pollfd){.fd = has_room ? output->fd : -1, .events = POLLIN};
        if (has_room && output->draining && !output->complete)
            *timeout = 0;
        if (job->pid == 0 || sandbox_is_frozen())
            continue;
        if (!has_room && now < job->awaited_until)
            wake_by(job->awaited_until, now, timeout);
        if (job->dead || (job->findings & KILLED_AT_TIMEOUT))
            continue;
        if (now >= job->deadline) {
            job->findings |= KILLED_AT_TIMEOUT;
            cgroup_kill(&job->group);
        }
        wake_by(job->deadline, now, timeout);
    }
    return 2 * watched;
}

void jobs_pump(const struct pollfd fds[JOB_POLL_FDS])
{
    uint64_t now = used > 0 ? sandbox_time() : 0;
    for (size_t i = 0; i < 2 * watched; i++) {
        struct job *job = &jobs[i / 2];
        struct backlog *output = &job->outputs[i % 2];
        if (job->pid != 0 && (fds[i].revents || (output->draining && !output->complete)))
            backlog_fill(output, is_followed(job, now));
        if (job->terminal && output->draining && output->complete)
            close_fd(&output->fd); /* which hangs up on whatever still has the terminal */
    }
}
