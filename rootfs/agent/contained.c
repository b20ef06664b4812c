#include "contained.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "boot.h"
#include "cgroup.h"
#include "disk.h"
#include "kernel.h"
#include "layout.h"
#include "sandbox.h"
#include "scratch.h"
#include "shadow.h"
#include "util.h"
#include "warden.h"

#define STAGE "/dev/.root"
#define MERGED STAGE "/merged"

/* gVisor accepts through the directory, which the host closes to writing once it has called. */
static int listen_for_host(void)
{
    struct sockaddr_un address = {AF_UNIX, LENT "/io/agent.sock"};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    umask(0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 4) < 0 ||
        (kernel != GVISOR && umount2(LENT "/io", MNT_DETACH) < 0))
        die("listen on", address.sun_path);
    umask(022);
    return fd;
}

/* gVisor has no recursive binds. */
static void carry_over(const char *path)
{
    char target[64];
    snprintf(target, sizeof target, MERGED "%s", path);
    if (mount(path, target, NULL, MS_BIND | (kernel == GVISOR ? 0 : MS_REC), NULL) < 0)
        die("carry over", path);
}

/* All that a sandbox writes lies in one tmpfs. */
static void enter_overlay(uint64_t bytes)
{
    char size[32], layers[160];
    snprintf(size, sizeof size, "size=%" PRIu64, bytes);
    snprintf(layers, sizeof layers, "lowerdir=/,upperdir=" STAGE "/upper,workdir=" STAGE "/work%s",
             kernel == GVISOR ? "" : ",userxattr");
    if (mkdir(STAGE, 0700) < 0 || mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, size) < 0 ||
        chmod(STAGE, 0700) < 0 || mkdir(STAGE "/upper", 0755) < 0 || mkdir(STAGE "/work", 0700) < 0 ||
        mkdir(STAGE "/shm", 0) < 0 || chmod(STAGE "/shm", 01777) < 0 || mkdir(MERGED, 0755) < 0 ||
        mount("overlay", MERGED, "overlay", MS_NOSUID | MS_NODEV, layers) < 0)
        die("mount", "the overlay");
    carry_over("/proc");
    carry_over("/dev");
    if (kernel == GVISOR) {
        carry_over("/dev/pts");
        carry_over("/sys");
    }
    if (mount(STAGE "/shm", MERGED "/dev/shm", NULL, MS_BIND, NULL) < 0 || chroot(MERGED) < 0 || chdir("/") < 0)
        die("enter", "the overlay");
    disk_hand_over();
}

/* Before November 2023 gVisor refuses a flag that ls and many others pass. The library drops it. */
static void mend_stat(int library)
{
    struct stat ignored;
    char name[] = "\n/run/portfire/stat.so", list[] = "/run/portfire/preload";
    if (fstatat(AT_FDCWD, "/", &ignored, AT_NO_AUTOMOUNT) < 0 &&
        (shadow_copy(name + 1, library) < 0 || shadow_place(list, "/etc/ld.so.preload", name, strlen(name)) < 0))
        die("preload", name + 1);
}

/* Keeps 0 to 3 taken, so that a pipe's number never collides with where a child wants it. */
static void occupy(int with)
{
    for (int fd = 0; fd <= 3; fd++)
        if (with < 0 || dup2(with, fd) < 0)
            die("open", "its descriptors");
}

void contained_ready(void)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    occupy(nothing);
}

int contained_boot(void)
{
    const char *scratch = getenv("scratch");
    bool writable = getenv("writable") != NULL;
    uint64_t bytes = scratch ? strtoull(scratch, NULL, 10) : 0;
    warden_open(kernel == GVISOR ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 4) : -1);
    occupy(STDERR_FILENO);
    int listener = listen_for_host();
    AUTO_CLOSE int library = open(LENT "/stat.so", O_RDONLY | O_CLOEXEC);
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        die("hide", "its memory");
    layout_read(LENT "/layout");
    cgroups_open_lent();
    if (mkdir("/dev/shm", 0755) < 0 && errno != EEXIST)
        die("create", "/dev/shm");
    if (writable)
        enter_overlay(bytes);
    else
        scratch_mount(bytes);
    mount_run(writable);
    mend_stat(library);
    if (writable)
        sandbox_open();
    return listener;
}
