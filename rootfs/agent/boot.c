#include "boot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "disk.h"
#include "guard.h"
#include "kernel.h"
#include "layout.h"
#include "sandbox.h"
#include "scratch.h"
#include "util.h"

enum { INERT = MS_NOSUID | MS_NODEV | MS_NOEXEC };

static const struct {
    const char *path, *value;
} settings[] = {
    {"/sys/fs/cgroup/cgroup.subtree_control", "+cpu +memory +pids"},
    {"/proc/self/oom_score_adj", "-1000"},
    {"/proc/sys/kernel/hostname", "portfire"},
    {"/proc/sys/kernel/threads-max", "65536"},
    /* The cgroup alone decides when memory is out, whatever the size of the VM around it. */
    {"/proc/sys/vm/overcommit_memory", "1"},
    {"/proc/sys/vm/oom_dump_tasks", "0"},
    /* These would wake a guest that waits. */
    {"/proc/sys/vm/compaction_proactiveness", "0"},
    {"/proc/sys/kernel/watchdog", "0"},
    /* Less kernel for a program to reach. A kernel that lacks the feature lacks its switch. */
    {"/proc/sys/kernel/modules_disabled", "1"},
    {"/proc/sys/kernel/dmesg_restrict", "1"},
    {"/proc/sys/kernel/kptr_restrict", "2"},
    {"/proc/sys/kernel/unprivileged_bpf_disabled", "1"},
    {"/proc/sys/kernel/io_uring_disabled", "2"},
    {"/proc/sys/user/max_user_namespaces", "0"},
    {"/proc/sys/fs/protected_hardlinks", "1"},
    {"/proc/sys/fs/protected_symlinks", "1"},
};

static void mount_new(const char *type, const char *target, unsigned long flags, const char *data)
{
    if (mkdir(target, 0755) < 0 && errno != EEXIST && errno != EROFS)
        die("create", target);
    if (mount(type, target, type, flags, data) < 0)
        die("mount", target);
}

static int is_module(const struct dirent *entry)
{
    return entry->d_type == DT_REG;
}

/* One that needs what this processor lacks is left out. Only a writable guest loads all. */
static void load_modules(const char *directory, bool wanted)
{
    struct dirent **entries;
    int count = chdir(directory) < 0 ? 0 : scandir(".", &entries, is_module, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        AUTO_CLOSE int fd = open(name, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || (wanted && syscall(SYS_finit_module, fd, "", 0) < 0 && errno != ENODEV) ||
            unlink(name) < 0)
            die("load", name);
        free(entries[i]);
    }
    if (count > 0)
        free(entries);
}

static void switch_root(bool writable)
{
    if (mkdir("/template", 0755) < 0)
        die("create", "/template");
    await_path("/dev/vda");
    if (mount("/dev/vda", "/template", "erofs", MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) < 0)
        die("mount", "the template");
    layout_read("/template/dev/layout");
    if (chdir(writable ? disk_mount("/template") : "/template") < 0 ||
        mount("/dev", "dev", NULL, MS_MOVE, NULL) < 0 ||
        mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0 || chdir("/") < 0)
        die("enter", "the template");
}

/* What an image has in /run stays in sight. Under gVisor a library may be put there. */
void mount_run(bool writable)
{
    mount_new("tmpfs", layout_is_given() ? "/run/portfire" : "/run", kernel == GVISOR ? 0 : INERT,
              writable ? "mode=755,size=16777216" : "mode=755,size=2097152");
}

static void furnish_root(bool writable)
{
    mount_new("proc", "/proc", INERT, NULL);
    mount_new("sysfs", "/sys", INERT | MS_RDONLY, NULL);
    mount_new("cgroup2", "/sys/fs/cgroup", INERT, NULL);
    cgroups_open();
    mount_run(writable);
    mount_new("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666");
    if (mkdir("/dev/shm", 0755) < 0 || symlink("/proc/self/fd", "/dev/fd") < 0 ||
        symlink("fd/0", "/dev/stdin") < 0 || symlink("fd/1", "/dev/stdout") < 0 ||
        symlink("fd/2", "/dev/stderr") < 0)
        die("populate", "/dev");
    if (writable)
        disk_furnish();
    else
        scratch_mount(0);
}

static void raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
        die("raise", "the loopback");
}

/* Keeps 0 to 3 taken, so that a pipe's number never collides with where a child wants it. */
static void open_console(void)
{
    int console = open("/dev/console", O_RDWR | O_NOCTTY);
    if (console < 0)
        console = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= 3; fd++)
        if (console < 0 || dup2(console, fd) < 0)
            die("open", "the console");
    if (console > 3)
        close(console);
}

void boot(void)
{
    umask(022);
    mount_new("devtmpfs", "/dev", MS_NOSUID | MS_NOEXEC, NULL);
    open_console();
    unguarded = access("/unguarded", F_OK) == 0;
    unwatched = access("/unwatched", F_OK) == 0;
    bool writable = getenv("writable") != NULL; /* from the kernel's command line */
    load_modules("/modules", true);
    load_modules("/modules/writable", writable);
    switch_root(writable);
    furnish_root(writable);
    raise_loopback();
    for (size_t i = 0; i < COUNT(settings); i++)
        if (write_text(AT_FDCWD, settings[i].path, settings[i].value) < 0 && errno != ENOENT)
            die("set", settings[i].path);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){4096, 4096}) < 0)
        die("raise", "the limit on descriptors");
    if (writable)
        sandbox_open();
}
