/*
 * The agent: PID 1 of every guest. It offers mechanisms to the host and decides nothing itself.
 * There is one thread and one poll loop, signals are input to that loop, and nothing in it blocks.
 */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blocked.h"
#include "boot.h"
#include "contained.h"
#include "doors.h"
#include "files.h"
#include "job.h"
#include "kernel.h"
#include "link.h"
#include "process.h"
#include "sandbox.h"
#include "scratch.h"
#include "stream.h"
#include "util.h"
#include "warden.h"

enum { SIGNALS, SCRATCH, BLOCKED, LINK, DOOR = LINK + LINK_POLL_FDS, STREAMS = DOOR + DOORS };

static int open_signals(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGIO);
    int fd = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0 || sigprocmask(SIG_BLOCK, &wanted, NULL) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        die("take over", "signals");
    return fd;
}

static void handle_signals(int fd)
{
    struct signalfd_siginfo signals[2];
    ssize_t got = read(fd, signals, sizeof signals);
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *signals; i++) {
        if (signals[i].ssi_signo == SIGIO) {
            link_changed();
            continue;
        }
        /* One signal may stand for many deaths. */
        int status;
        warden_count_tasks();
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
            processes_reaped(pid, status);
            jobs_reaped(pid, status);
            files_reaped(pid, status);
        }
    }
}

/* No load that a program makes can then delay its own deadline. */
static void take_priority(void)
{
    struct sched_param lowest = {.sched_priority = 1};
    if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest) < 0)
        die("take", "real-time priority");
}

int main(void)
{
    if (getpid() != 1) {
        errno = EPERM;
        die("run", "outside a guest");
    }
    const char *lender = getenv("kernel");
    kernel = !lender ? OWN_KERNEL : strcmp(lender, "gvisor") == 0 ? GVISOR : HOST_KERNEL;
    int listener = -1;
    if (is_contained())
        listener = contained_boot();
    else
        boot();
    static struct pollfd fds[STREAMS + STREAM_POLL_FDS + JOB_POLL_FDS];
    fds[SIGNALS] = (struct pollfd){.fd = open_signals(), .events = POLLIN};
    fds[SCRATCH] = (struct pollfd){.fd = scratch_events(), .events = POLLIN};
    fds[BLOCKED] = (struct pollfd){.fd = blocked_open(), .events = POLLIN};
    doors_open();
    if (is_contained()) {
        link_listen(listener);
        contained_ready();
    } else {
        link_open();
        take_priority();
    }

    for (;;) {
        bool ready_now = false;
        int timeout = processes_enforce();
        warden_look(sandbox_jobs() || process_running(), &timeout);
        link_watch(fds + LINK);
        doors_watch(fds + DOOR);
        size_t jobs = STREAMS + streams_watch(fds + STREAMS, &ready_now);
        size_t count = jobs + jobs_watch(fds + jobs, &timeout);
        if (poll(fds, count, ready_now ? 0 : timeout) < 0)
            continue;
        if (fds[SCRATCH].revents) {
            processes_check_scratch();
            scratch_clear_events();
        }
        bool exiting = fds[BLOCKED].revents && blocked_answer();
        /* The link comes first: a SIGIO that follows a hang-up must not be acted on before it. */
        link_receive(fds + LINK);
        /* A program's last knock is told before its death. */
        doors_answer(fds + DOOR);
        if (fds[SIGNALS].revents)
            handle_signals(fds[SIGNALS].fd);
        /* A kernel that is not ours would show the agent a status of zero. */
        if (exiting && !is_contained())
            processes_notice_exits();
        jobs_pump(fds + jobs);
        streams_pump(fds + STREAMS);
        link_flush();
    }
}
