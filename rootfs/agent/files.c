#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "errand.h"
#include "kernel.h"
#include "process.h"
#include "sandbox.h"
#include "transfer.h"
#include "util.h"

enum { MAX_WORKERS = 144 };

struct worker {
    bool busy;
    pid_t pid; /* 0 once reaped */
    int error;
    int input, output;
};

static struct worker workers[MAX_WORKERS];

void files_reaped(pid_t pid, int status)
{
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        if (workers[i].busy && workers[i].pid == pid) {
            workers[i].pid = 0;
            workers[i].error = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
        }
    }
}

static void finish_when_done(struct stream *stream)
{
    const struct worker *worker = stream->owner;
    if (worker->pid != 0 || worker->output >= 0)
        return;
    if (worker->error)
        stream_fail(stream, worker->error, "transfer files");
    else
        stream_succeed(stream, NULL, 0);
}

static void dismiss(struct stream *stream)
{
    struct worker *worker = stream->owner;
    if (worker->pid > 0)
        kill(worker->pid, kernel == GVISOR ? SIGTERM : SIGKILL); /* it may have a draft to remove */
    close_fd(&worker->input);
    close_fd(&worker->output);
    worker->busy = false;
}

/* A request: the process whose cgroup pays, or 0; a uid; a gid; the directory that paths are in. */
static int start_worker(struct worker *worker, struct reader *request, int (*job)(struct reader *))
{
    uint32_t payer = take_u32(request), uid = take_u32(request), gid = take_u32(request);
    const char *directory = take_string(request);
    const struct cgroup *group = payer != 0 ? process_cgroup(payer) : sandbox_workers();
    if (request->bad || (payer != 0 && !group))
        return EINVAL;

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    AUTO_CLOSE int reads = ends[0];
    worker->input = ends[1];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    AUTO_CLOSE int writes = ends[1];
    worker->output = ends[0];
    if (fcntl(worker->input, F_SETFL, O_NONBLOCK) < 0 ||
        fcntl(worker->output, F_SETFL, O_NONBLOCK) < 0)
        return errno;

    worker->pid = group ? cgroup_fork(group) : fork();
    if (worker->pid != 0)
        return worker->pid < 0 ? errno : 0;
    if (dup2(reads, STDIN_FILENO) < 0 || dup2(writes, STDOUT_FILENO) < 0 ||
        close_range(STDERR_FILENO + 1, INT_MAX, 0) < 0 || become_user(uid, gid) < 0)
        _exit(errno);
    _exit(transfer_enter(directory) < 0 || job(request) < 0 ? errno : 0);
}

static void serve(struct stream *stream, struct reader *request, int (*job)(struct reader *))
{
    struct worker *worker = workers;
    while (worker->busy) {
        if (++worker == workers + MAX_WORKERS) {
            stream_fail(stream, EAGAIN, "start a worker");
            return;
        }
    }
    *worker = (struct worker){.busy = true, .input = -1, .output = -1};
    stream->owner = worker;
    stream->sink = &worker->input;
    stream->source = &worker->output;
    stream->on_progress = finish_when_done;
    stream->on_gone = dismiss;
    int error = start_worker(worker, request, job);
    if (error)
        stream_fail(stream, error, "start a worker");
}

void files_write(struct stream *stream, struct reader *request)
{
    serve(stream, request, transfer_write);
}

void files_list(struct stream *stream, struct reader *request)
{
    serve(stream, request, transfer_list);
}

void files_read(struct stream *stream, struct reader *request)
{
    serve(stream, request, transfer_read);
}

void files_errand(struct stream *stream, struct reader *request)
{
    serve(stream, request, errand_run);
}
