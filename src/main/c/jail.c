/* A jail's life: a directory ID with the VMM's identity in ID/process, and its view in ID/view. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/sched.h>

#include "helper.h"

enum { NOBODY = 65534, DEATH_WAIT_MS = 60000, THAW_EVERY_MS = 100 };

pid_t fork_apart(bool namespaces, int cgroup)
{
    uint64_t flags = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
    flags = !namespaces ? 0 : host.root ? flags : flags | CLONE_NEWUSER;
    /* Container runtimes often forbid clone3. Only it spares the global lock of a cgroup move. */
    if (cgroup < 0)
        return (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, 0);
    struct clone_args arguments = {
        .flags = flags | CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (uint64_t)cgroup};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

static int settle_in_namespaces(uid_t uid, gid_t gid)
{
    if (!host.root && (write_file("/proc/self/setgroups", "deny") < 0 ||
                       write_file("/proc/self/uid_map", text("%u %u 1", uid, uid)) < 0 ||
                       write_file("/proc/self/gid_map", text("%u %u 1", gid, gid)) < 0))
        return -1;
    return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

/* Ubuntu lets anyone make a user namespace and then denies its use, so try all that a jail does. */
bool namespaces_work(void)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    int status = 1;
    pid_t child = fork_apart(true, -1);
    if (child == 0)
        _exit(settle_in_namespaces(uid, gid) < 0 || mount("tmpfs", "/dev", "tmpfs", 0, NULL) < 0 ||
              chdir("/dev") < 0 || syscall(SYS_pivot_root, ".", ".") < 0);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* Pids come round again. With its start time and the host's boot, one names a single process. */
static char *identify(pid_t pid)
{
    const char *field = strrchr(read_file(text("/proc/%d/stat", pid)), ')');
    for (int number = 2; field && number < 22; number++)
        field = strchr(field + 1, ' ');
    unsigned long long started = field ? strtoull(field, NULL, 10) : 0;
    return text("%d %llu %s", pid, started, read_file("/proc/sys/kernel/random/boot_id"));
}

/* Root of a user namespace has only the few uids that were mapped for it. */
bool has_every_uid(void)
{
    return strstr(read_file("/proc/self/uid_map"), " 4294967295") != NULL;
}

static _Noreturn void become_vmm(const struct jail *jail, int go, uid_t uid, gid_t gid)
{
    /* Without this word from the parent, the VMM would run unrecorded. */
    uid_t jail_uid;
    if (read(go, &jail_uid, sizeof jail_uid) != sizeof jail_uid)
        _exit(1);
    /* If the host runs out of memory all the same, a VM goes before anything else. */
    write_file("/proc/self/oom_score_adj", "1000");
    if (host.cgroups == CGROUPS_V1)
        cgroup_join_v1(jail->id);
    if (host.namespaces)
        must(settle_in_namespaces(uid, gid), "set up", "the namespaces");
    confine_and_exec(jail, jail_uid);
}

pid_t jail_create(const struct jail *jail)
{
    must(mkdir(jail->id, 0700), "create jail", jail->id);
    must(mkdir(text("%s/view", jail->id), 0700), "create jail", jail->id);
    int record = open(text("%s/process", jail->id), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    must(record, "record jail", jail->id);
    int cgroup = cgroup_create(jail->id, jail->memory_bytes), go[2], errors[2];
    must(pipe2(go, O_CLOEXEC), "make", "a pipe");
    must(pipe2(errors, O_CLOEXEC), "make", "a pipe");

    uid_t uid = geteuid();
    gid_t gid = getegid();
    pid_t pid = fork_apart(host.namespaces, cgroup);
    must(pid, "start", "the VMM");
    if (pid == 0) {
        close(go[1]);
        reply_fd = errors[1];
        become_vmm(jail, go[0], uid, gid);
    }
    close(errors[1]);
    must(dprintf(record, "%s", identify(pid)), "record jail", jail->id);
    uid_t jail_uid = has_every_uid() ? FIRST_UID + (uid_t)pid : NOBODY;
    must(write(go[1], &jail_uid, sizeof jail_uid), "start", "the VMM");

    /* The exec closes this pipe. Anything on it is the child's refusal. */
    char failure[1024];
    size_t length = 0;
    for (ssize_t got; (got = read(errors[0], failure + length, sizeof failure - length)) > 0;)
        length += (size_t)got;
    if (length > 0)
        _exit(write(reply_fd, failure, length) < 0 ? 2 : 1);
    return pid;
}

/* A descriptor for the jail's VMM, or -1 when it is gone. */
static int open_process(const char *id)
{
    const char *recorded = text("%s", read_file(text("%s/process", id)));
    pid_t pid = atoi(recorded);
    int process = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (process < 0 && pid > 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
        must(-1, "look up the VMM of jail", id);
    return process >= 0 && strcmp(recorded, identify(pid)) == 0 ? process : -1;
}

static bool ends_within(int process, int milliseconds)
{
    struct pollfd death = {.fd = process, .events = POLLIN};
    return poll(&death, 1, milliseconds) > 0;
}

bool jail_is_running(const char *id)
{
    int process = open_process(id);
    return process >= 0 && !ends_within(process, 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

void jail_remove(const char *id)
{
    /* Only what this helper made: another installation's cgroups have names of the same form. */
    if (access(id, F_OK) < 0)
        return;
    int process = open_process(id);
    if (process >= 0) {
        syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);
        for (int waited = 0; !ends_within(process, THAW_EVERY_MS); waited += THAW_EVERY_MS) {
            if (waited >= DEATH_WAIT_MS)
                refuse("the VMM of jail %s has not died", id);
            cgroup_thaw(id);
        }
    }
    cgroup_remove(id);
    if (nftw(id, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0 && errno != ENOENT)
        must(-1, "remove jail", id);
}
