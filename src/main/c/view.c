#include "view.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_SPARE_FD = 32 };

static const char *const system_paths[] = {"/usr", "/bin",       "/lib",            "/lib64",
                                           "/opt", "/nix/store", "/etc/ld.so.cache"};

static int ruleset = -1;

void view_restrict(int rules)
{
    ruleset = rules;
}

int open_as_caller(int directory, const char *path, int flags, mode_t type)
{
    struct stat status;
    /* Not setfsuid, which would keep the capability to follow other processes' links in /proc. */
    if (host.root) {
        must(setegid(caller_gid), "take", "the caller's gid");
        must(seteuid(host.caller), "take", "the caller's uid");
    }
    /* Look before opening: merely opening a device can act on it. */
    int fd = openat(directory, path, flags & O_CREAT ? flags : O_PATH | O_CLOEXEC, 0600);
    must(fd, "open", path);
    must(fstat(fd, &status), "examine", path);
    if ((status.st_mode & S_IFMT) != type || (type == S_IFDIR && status.st_uid != host.caller))
        refuse("%s is not %s", path, type == S_IFDIR ? "the caller's directory" : "a plain file");
    if (!(flags & O_CREAT))
        must(fd = open(text("/proc/self/fd/%d", fd), flags), "open", path);
    if (host.root) {
        must(seteuid(0), "take back", "our uid");
        must(setegid(0), "take back", "our gid");
    }
    return fd;
}

void make_parents(const char *path)
{
    char *parent = text("%s", path);
    for (char *slash = parent; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(parent, 0755) < 0 && errno != EEXIST)
            must(-1, "create", parent);
    }
}

void bind_mount(int fd, const char *target, unsigned long flags)
{
    struct stat status;
    struct statvfs source;
    must(fstat(fd, &status), "examine", target);
    must(fstatvfs(fd, &source), "examine", target);
    make_parents(target);
    must(S_ISDIR(status.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0444, 0), "create",
         target);
    must(mount(text("/proc/self/fd/%d", fd), target, NULL, MS_BIND | MS_REC, NULL), "bind", target);
    /* A user namespace may add to a mount's restrictions, and must repeat those that it has. */
    flags |= source.f_flag & (ST_RDONLY | ST_NOSUID | ST_NODEV | ST_NOEXEC);
    must(mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | MS_NOSUID | flags, NULL), "restrict",
         target);
}

static void offer(int fd, const char *name, bool writable)
{
    if (ruleset >= 0)
        landlock_allow(ruleset, fd, writable);
    if (host.namespaces) {
        bind_mount(fd, name, MS_NODEV | (writable || !is_runtime() ? MS_NOEXEC : 0) | (writable ? 0 : MS_RDONLY));
        return;
    }
    int kept = fcntl(fd, F_DUPFD, FIRST_SPARE_FD);
    must(kept, "keep", name);
    must(symlink(text("/proc/self/fd/%d", kept), name), "link", name);
}

void offer_from_host(const char *path, bool writable)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return;
    if (ruleset >= 0)
        landlock_allow(ruleset, fd, writable);
    if (host.namespaces && access(path + 1, F_OK) < 0)
        bind_mount(fd, path + 1, writable ? 0 : MS_RDONLY);
}

void offer_files(const struct jail *jail)
{
    int flags = O_RDONLY | O_CLOEXEC;
    int exchange = open_as_caller(AT_FDCWD, jail->exchange, flags, S_IFDIR);
    offer(exchange, "io", true);
    for (size_t i = 0; i < jail->file_count; i++) {
        bool writable = i < jail->writable_count;
        int access = writable ? O_RDWR | O_CLOEXEC : flags;
        int file = open_as_caller(AT_FDCWD, jail->files[i].path, access, S_IFREG);
        /* The jailer, as root, gives away a file that has the VMM's name. */
        struct stat status;
        if (writable && (fstat(file, &status) < 0 || status.st_uid != host.caller))
            refuse("%s is not the caller's own", jail->files[i].path);
        offer(file, jail->files[i].name, writable);
    }

    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int log = open_as_caller(exchange, "vmm.log", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IFREG);
    int sealed = *jail->sealed ? open_as_caller(AT_FDCWD, jail->sealed, flags, S_IFREG) : null;
    must(null, "open", "/dev/null");
    /* Slot 3 is the listener's, so nothing that is still needed gets overwritten. */
    const int inherited[] = {null, null, log, [SEALED_FD] = sealed};
    for (int fd = 0; fd <= SEALED_FD; fd++)
        must(dup2(inherited[fd], fd), "pass on", "a descriptor");
}

void offer_system(void)
{
    for (size_t i = 0; i < COUNT(system_paths); i++)
        offer_from_host(system_paths[i], false);
    offer_from_host(host.program, false);
}

void enter_view(void)
{
    must(syscall(SYS_pivot_root, ".", "."), "enter", "the jail");
    must(umount2(".", MNT_DETACH), "leave", "the host's root");
    must(chdir("/"), "enter", "the jail");
}

void execute(const char *program, char *const arguments[])
{
    static char *const no_environment[] = {NULL};
    execve(program, arguments, no_environment);
    refuse("cannot run %s: %s", program, strerror(errno));
}
