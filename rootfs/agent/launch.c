#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "blocked.h"
#include "guard.h"
#include "kernel.h"
#include "util.h"

enum { HANDOVER_FD = PROCESS_FDS };

static _Noreturn void give_up(const char *what)
{
    int code = errno == ENOENT ? 127 : 126;
    dprintf(STDERR_FILENO, "portfire: %s: %m\n", what);
    _exit(code);
}

static int take_descriptors(const struct launch *plan)
{
    /* The agent keeps 0 to 3 occupied, so no pipe is overwritten before its turn. */
    int count = plan->fds[CONTROL_FD] < 0 ? CONTROL_FD : PROCESS_FDS;
    for (int fd = 0; fd < count; fd++) {
        /* Opening /dev/stdout needs permission on the pipe itself. */
        if (dup2(plan->fds[fd], fd) < 0 || (fchown(fd, plan->uid, plan->gid) < 0 && kernel != GVISOR))
            return -1;
    }
    if (count == CONTROL_FD)
        close(CONTROL_FD);
    if (dup2(blocked_handover(), HANDOVER_FD) < 0 || fcntl(HANDOVER_FD, F_SETFD, FD_CLOEXEC) < 0)
        return -1;
    return close_range(HANDOVER_FD + 1, INT_MAX, 0);
}

/* In a container no hard limit can be raised. */
static int limit(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit present;
    if (is_contained() && getrlimit(resource, &present) == 0)
        hard = least(hard, present.rlim_max);
    return setrlimit(resource, &(struct rlimit){least(soft, hard), hard});
}

static int set_resource_limits(void)
{
    /* The cgroup limits processes. The kernel's own default shrinks with the VM's memory. */
    if ((kernel != GVISOR && limit(RLIMIT_NPROC, RLIM_INFINITY, RLIM_INFINITY) < 0) ||
        limit(RLIMIT_NOFILE, 1024, 65536) < 0)
        return -1;
    return limit(RLIMIT_CORE, 0, 0);
}

void launch(const struct launch *plan)
{
    sigset_t nothing;
    sigemptyset(&nothing);
    if (take_descriptors(plan) < 0 || set_resource_limits() < 0 || setsid() < 0 ||
        (plan->terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) ||
        become_user(plan->uid, plan->gid) < 0 || signal(SIGPIPE, SIG_DFL) == SIG_ERR ||
        sigprocmask(SIG_SETMASK, &nothing, NULL) < 0)
        give_up("cannot prepare the process");
    if (plan->held) {
        for (char ignored; read(CONTROL_FD, &ignored, 1) > 0;) {
        }
        close(CONTROL_FD);
    }
    /* Only now, since its limits may have put another file system there. */
    if (chdir(plan->directory) < 0)
        give_up(plan->directory);
    if (guard_apply(plan->guard, HANDOVER_FD) < 0)
        give_up("cannot apply the profile");
    environ = plan->environment; /* execvp searches this PATH */
    execvp(plan->arguments[0], plan->arguments);
    give_up(plan->arguments[0]);
}
