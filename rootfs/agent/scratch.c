#include "scratch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/fanotify.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util.h"

#define STAGE "/run/scratch"

enum { FLAGS = MS_NOSUID | MS_NODEV, DEFAULT_USER = 1000 };

static int events = -1;

static void share(const char *name, const char *target, mode_t mode, uid_t owner)
{
    if (mkdir(name, 0) < 0 || chown(name, owner, owner) < 0 || chmod(name, mode) < 0 ||
        mount(name, target, NULL, MS_BIND, NULL) < 0)
        die("mount", target);
}

void scratch_mount(void)
{
    if (mkdir(STAGE, 0700) < 0 || mount("tmpfs", STAGE, "tmpfs", FLAGS, "nr_inodes=65536") < 0)
        die("mount", STAGE);
    share(STAGE "/tmp", "/tmp", 01777, 0);
    share(STAGE "/var-tmp", "/var/tmp", 01777, 0);
    share(STAGE "/shm", "/dev/shm", 01777, 0);
    share(STAGE "/home", "/home/user", 0755, DEFAULT_USER);

    /* With file handles in the events, reading one does not open the program's file. */
    events = fanotify_init(FAN_CLASS_NOTIF | FAN_REPORT_FID | FAN_CLOEXEC | FAN_NONBLOCK, O_RDONLY);
    if (events < 0 || fanotify_mark(events, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, FAN_CLOSE_WRITE,
                                    AT_FDCWD, STAGE) < 0)
        die("watch", STAGE);
    if (umount2(STAGE, MNT_DETACH) < 0 || rmdir(STAGE) < 0)
        die("remove", STAGE);
}

int scratch_resize(uint64_t bytes)
{
    char options[32];
    snprintf(options, sizeof options, "size=%" PRIu64, bytes);
    return mount(NULL, "/tmp", NULL, MS_REMOUNT | FLAGS, options);
}

int scratch_events(void)
{
    return events;
}

void scratch_clear_events(void)
{
    char ignored[4096];
    while (read(events, ignored, sizeof ignored) > (ssize_t)sizeof ignored / 2) {
    }
}

bool scratch_is_full(void)
{
    struct statfs usage;
    return statfs("/tmp", &usage) == 0 && (usage.f_bavail == 0 || usage.f_ffree == 0);
}
