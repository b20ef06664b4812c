/*
 * How a VMM is confined and started. Its working directory holds its files by name, mostly
 * read-only, and `io`. Without namespaces these are links to descriptors, which another uid can
 * follow though it can't enter the caller's home.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "view.h"

enum { MAX_FILE_BYTES = 32 << 20 };

static _Noreturn void exec_jailer(const struct jail *jail, uid_t uid)
{
    /* The jailer makes this its root, and the mounts that are already in it carry over. */
    char *base = getcwd(NULL, 0), *user = text("%u", uid);
    char *root = text("%s/%s/root/", strrchr(host.program, '/') + 1, jail->id);
    make_parents(root);
    must(chdir(root), "enter", root);
    offer_files(jail);
    if (host.apparmor) {
        int next = open("/proc/self/attr/apparmor/exec", O_WRONLY | O_CLOEXEC);
        must(dprintf(next, "exec portfire-jailer"), "take", "the AppArmor profile");
        close(next);
    }
    execute(host.jailer, (char *[]){"jailer", "--id", (char *)jail->id, "--exec-file",
                                    (char *)host.program, "--uid", user, "--gid", user,
                                    "--chroot-base-dir", base, "--", "--api-sock", "io/api.sock",
                                    NULL});
}

static _Noreturn void exec_firecracker(const struct jail *jail)
{
    offer_files(jail);
    execute(host.program, (char *[]){"firecracker", "--id", (char *)jail->id, "--api-sock",
                                     "io/api.sock", NULL});
}

static _Noreturn void exec_qemu(const struct jail *jail, uid_t uid)
{
    int ruleset = host.landlock_abi > 0 ? landlock_begin() : -1;
    view_restrict(ruleset);
    offer_files(jail);
    offer_system();
    offer_from_host("/proc/self", false);
    offer_from_host("/dev/urandom", false);
    offer_from_host("/dev/null", true);
    if (host.namespaces) {
        enter_view();
        must(mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), "restrict", "the jail");
    }
    if (host.root) {
        must(setresgid(uid, uid, uid), "take", "the jail's gid");
        must(setresuid(uid, uid, uid), "take", "the jail's uid");
    }
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up", "new privileges");
    if (ruleset >= 0)
        landlock_enforce(ruleset);
    if (!jail->template) /* a template's state leaves through a socket */
        forbid_connecting();
    jail->arguments[-1] = (char *)host.program;
    execute(host.program, jail->arguments - 1);
}

void confine_and_exec(const struct jail *jail, uid_t uid)
{
    /* The jailer copies Firecracker's binary under this limit too. */
    rlim_t largest = jail->template ? jail->memory_bytes : MAX_FILE_BYTES;
    if (jail->largest_file > largest)
        largest = jail->largest_file;
    if (!is_runtime()) /* whose memory and tmpfs are files too */
        must(setrlimit(RLIMIT_FSIZE, &(struct rlimit){largest, largest}), "limit", "file sizes");
    must(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), "forbid", "core dumps");
    must(setsid(), "start", "a session");
    signal(SIGCHLD, SIG_DFL);
    /* The VMM's sockets must be open to the caller. The directory above `io` keeps others out. */
    umask(0);

    const char *view = text("%s/view", jail->id);
    if (host.namespaces)
        must(mount("jail", view, "tmpfs", MS_NOSUID, "mode=755,size=64m"), "mount", view);
    else
        must(chmod(view, 0755), "open up", view);
    must(chdir(view), "enter", view);

    if (is_runtime())
        exec_runtime(jail, uid);
    if (host.jailer)
        exec_jailer(jail, uid);
    if (host.vmm == FIRECRACKER)
        exec_firecracker(jail);
    exec_qemu(jail, uid);
}
