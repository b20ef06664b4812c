#include "scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "kernel.h"
#include "layout.h"
#include "util.h"

#define STAGE "/dev/scratch"

/* Always the tmpfs itself, which the others may not be. */
#define PLAIN "/dev/shm"

enum { FLAGS = MS_NOSUID | MS_NODEV, DEFAULT_USER = 1000, MAX_MOUNTS = 64, PAGE = 4096 };

static const char *const temporary[] = {"/tmp", "/var/tmp", PLAIN};

static int events = -1;

/* Where each tmpfs shows, from the oldest. */
static const char *mounted[MAX_MOUNTS];
static size_t mount_count;

/* Of the newest, and what the ones below it have taken of that. */
static uint64_t size, taken_below;

static int make(char path[64], const char *name, mode_t mode, uid_t uid, gid_t gid)
{
    snprintf(path, 64, STAGE "/%s%zu", name, mount_count);
    return mkdir(path, 0) < 0 || chown(path, uid, gid) < 0 ? -1 : chmod(path, mode);
}

static int share(const char *target, mode_t mode, uid_t owner)
{
    char source[64];
    if (make(source, "own", mode, owner, owner) < 0 || mount(source, target, NULL, MS_BIND, NULL) < 0)
        return -1;
    mounted[mount_count++] = target;
    return 0;
}

/* What is there stays in sight. It is named by a dot, since options have no room for any path. */
static int cover(const char *target)
{
    char lower[64] = ".", upper[64], work[64], options[256];
    struct stat below;
    if (stat(target, &below) < 0 ||
        make(upper, "upper", below.st_mode & 07777, below.st_uid, below.st_gid) < 0 ||
        make(work, "work", 0700, 0, 0) < 0 || chdir(target) < 0)
        return -1;
    /* gVisor takes no dot. */
    if (kernel == GVISOR && (make(lower, "lower", 0700, 0, 0) < 0 || mount(target, lower, NULL, MS_BIND, NULL) < 0))
        return -1;
    snprintf(options, sizeof options, "lowerdir=%s,upperdir=%s,workdir=%s%s", lower, upper, work,
             (const char *[]){[OWN_KERNEL] = ",redirect_dir=on", [HOST_KERNEL] = ",userxattr", [GVISOR] = ""}[kernel]);
    if (mount("overlay", target, "overlay", FLAGS, options) < 0)
        return -1;
    mounted[mount_count++] = target;
    return chdir("/");
}

static bool is_covered(const char *path)
{
    for (const char *const *each = layout_directories(); *each; each++)
        if (strcmp(*each, path) == 0)
            return true;
    return false;
}

/* Without fanotify, only the files at the top of each directory are noticed. */
static int notice_writes(size_t first)
{
    if (!is_contained())
        return fanotify_mark(events, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, FAN_CLOSE_WRITE, AT_FDCWD, STAGE);
    for (size_t i = first; i < mount_count; i++)
        if (inotify_add_watch(events, mounted[i], IN_CLOSE_WRITE) < 0)
            return -1;
    return 0;
}

static int mount_all(bool has_content)
{
    char options[64] = "nr_inodes=65536";
    size_t first = mount_count;
    if (is_contained())
        snprintf(options, sizeof options, "size=%" PRIu64 "%s", size > taken_below ? size - taken_below : PAGE,
                 kernel == GVISOR ? "" : ",nr_inodes=65536");
    errno = EMFILE;
    if (mount_count > MAX_MOUNTS - 8 || mkdir(STAGE, 0700) < 0 || mount("tmpfs", STAGE, "tmpfs", FLAGS, options) < 0)
        return -1;
    for (const char *const *each = layout_directories(); *each; each++)
        if ((has_content ? cover(*each) : share(*each, 0755, DEFAULT_USER)) < 0)
            return -1;
    for (size_t i = 0; i < COUNT(temporary); i++)
        if (!is_covered(temporary[i]) && share(temporary[i], 01777, 0) < 0)
            return -1;
    if (notice_writes(first) < 0)
        return -1;
    return umount2(STAGE, MNT_DETACH) < 0 ? -1 : rmdir(STAGE);
}

void scratch_mount(uint64_t bytes)
{
    size = bytes;
    /* With file handles in the events, reading one does not open the program's file. */
    events = is_contained() ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK)
                            : fanotify_init(FAN_CLASS_NOTIF | FAN_REPORT_FID | FAN_CLOEXEC | FAN_NONBLOCK, O_RDONLY);
    if (events < 0 || mount_all(layout_is_given()) < 0)
        die("mount", "the scratch space");
}

static int renew(void)
{
    static size_t kept; /* the mounts that were there at the first call */
    bool renewed = kept > 0;
    kept = renewed ? kept : mount_count;
    while (mount_count > kept)
        if (umount2(mounted[--mount_count], MNT_DETACH) < 0)
            return -1;
    /* Keys and System V objects would outlive their processes too. */
    if ((!renewed && !is_contained() && write_text(AT_FDCWD, "/proc/sys/kernel/keys/maxbytes", "1") < 0 &&
         errno != ENOENT) ||
        unshare(CLONE_NEWIPC) < 0)
        return -1;
    taken_below = 0;
    return mount_all(true);
}

void scratch_renew(struct stream *stream, struct reader *request)
{
    (void)request;
    if (renew() < 0)
        stream_fail(stream, errno, "renew the scratch space");
    else
        stream_succeed(stream, NULL, 0);
}

static int resize_by_covering(uint64_t bytes)
{
    struct statfs usage;
    if (bytes == size)
        return 0;
    if (statfs(PLAIN, &usage) < 0)
        return -1;
    size = bytes;
    taken_below += (usage.f_blocks - usage.f_bfree) * (uint64_t)usage.f_bsize;
    return mount_all(true);
}

int scratch_resize(uint64_t bytes)
{
    if (kernel == GVISOR)
        return resize_by_covering(bytes);
    char options[32];
    snprintf(options, sizeof options, "size=%" PRIu64, bytes);
    return mount(NULL, PLAIN, NULL, MS_REMOUNT | FLAGS, options);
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
    return statfs(PLAIN, &usage) == 0 && (usage.f_bavail == 0 || (usage.f_files > 0 && usage.f_ffree == 0));
}
