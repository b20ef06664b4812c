/*
 * An OCI runtime runs inside a jail, as root of a user namespace whose ids are nobody's on the
 * host. So the caller may write the bundle: no bundle can reach more than the jail has.
 */
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/capability.h>

#include "view.h"

enum { INERT = MS_NOSUID | MS_NODEV | MS_NOEXEC };

/* Never /dev/kvm. */
static const char *const devices[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"};

/* Only a process that stays outside may write the maps. We are pid 1. */
static pid_t fork_mapper(int *go)
{
    int ends[2];
    must(pipe2(ends, O_CLOEXEC), "make", "a pipe");
    pid_t mapper = fork();
    must(mapper, "start", "a process");
    if (mapper > 0) {
        *go = ends[1];
        return mapper;
    }
    char word;
    close(ends[1]);
    const char *map = text("0 %d %d", FIRST_MAPPED_ID, MAPPED_IDS);
    _exit(read(ends[0], &word, 1) != 1 || write_file("/proc/1/uid_map", map) < 0 ||
          write_file("/proc/1/gid_map", map) < 0);
}

/* The kernel counts a namespace's watches, keys and pipes against its owner, who must not be root. */
static void become_owner(uid_t owner)
{
    struct __user_cap_header_struct self = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {0};
    must(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0), "keep", "capabilities");
    must(setresgid(owner, owner, owner), "take", "the jail's gid");
    must(setresuid(owner, owner, owner), "take", "the jail's uid");
    must(syscall(SYS_capget, &self, sets), "read", "capabilities");
    sets[0].effective = sets[0].permitted & 1u << CAP_SYS_ADMIN; /* some hosts ask it for a user namespace */
    must(syscall(SYS_capset, &self, sets), "use", "capabilities");
}

void enter_as_mapped_root(uid_t owner)
{
    must(mkdir("proc", 0755), "create", "/proc");
    must(mount("proc", "proc", "proc", INERT, NULL), "mount", "/proc");
    enter_view();
    int go, status = 1;
    pid_t mapper = fork_mapper(&go);
    become_owner(owner);
    /* In a mount namespace of that user's, what is read-only now stays so. */
    must(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS), "make", "a user namespace");
    must(write(go, "", 1), "map", "the users");
    if (waitpid(mapper, &status, 0) < 0 || status != 0)
        refuse("cannot map the users");
    must(setresgid(0, 0, 0), "take", "the mapped gid");
    must(setresuid(0, 0, 0), "take", "the mapped uid");
}

static void make_own(const char *directory)
{
    must(mkdir(directory, 0755), "create", directory);
    must(chown(directory, FIRST_MAPPED_ID, FIRST_MAPPED_ID), "hand over", directory);
}

void exec_runtime(const struct jail *jail, uid_t uid)
{
    offer_files(jail);
    offer_system();
    for (size_t i = 0; i < COUNT(devices); i++)
        offer_from_host(devices[i], true);
    int tree = open(text("%s/%s", host.trees, jail->tree), O_PATH | O_DIRECTORY | O_CLOEXEC);
    must(tree, "open the tree", jail->tree);
    bind_mount(tree, "root", MS_RDONLY);
    /* runsc's remount would drop any other flag, and fail for that. Nobody in here can make a device. */
    must(mount(NULL, "root", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), "restrict", "the tree");
    must(symlink("config", "config.json"), "name", "the configuration");
    make_own("state");
    make_own("tmp");
    if (host.vmm == GVISOR) {
        must(dup2(cgroup_open_cpu_time(jail->id), STDIN_FILENO), "pass on", "a descriptor");
    } else {
        cgroup_lend(jail->id);
        /* runc starts only where it sees cgroups. It may write none of these, and does without. */
        make_parents("sys/fs/cgroup/");
        must(mount("cgroup2", "sys/fs/cgroup", "cgroup2", MS_RDONLY | INERT, NULL), "mount", "the cgroups");
    }
    struct rlimit files;
    must(getrlimit(RLIMIT_NOFILE, &files), "read", "the limit on descriptors");
    files.rlim_cur = files.rlim_max;
    must(setrlimit(RLIMIT_NOFILE, &files), "raise", "the limit on descriptors");
    enter_as_mapped_root(uid);
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up", "new privileges");
    close(SEALED_FD);
    umask(022);
    jail->arguments[-1] = (char *)host.program;
    execute(host.program, jail->arguments - 1);
}
