#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel.h"
#include "layout.h"
#include "util.h"

#define EXT4_IOC_RESIZE_FS _IOW('f', 16, uint64_t)
#define PRIVATE DISK_PRIVATE
#define DISK PRIVATE "/mount"

enum { BLOCK_BYTES = 4096, DEFAULT_USER = 1000, SPARES = 8, SPARE_BYTES = 32 << 10 };

static bool is_new;

/* On a full disk an overlay mounts read-only, so some blocks and inodes are kept for that moment. */
static void hold_spares(bool held)
{
    for (int i = 0; i < SPARES; i++) {
        char path[64];
        snprintf(path, sizeof path, DISK "/spare%d", i);
        unlink(path);
        AUTO_CLOSE int fd = held ? open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600) : -1;
        if (fd >= 0)
            fallocate(fd, 0, 0, SPARE_BYTES);
    }
    sync(); /* ext4 reuses a block only once its freeing is committed */
}

/* ext4 sets blocks aside by the size at its mount, so a disk that grew and filled would overflow. */
static void fix_reserve(void)
{
    if (mkdir(PRIVATE "/sys", 0700) < 0 || mount("sysfs", PRIVATE "/sys", "sysfs", 0, NULL) < 0 ||
        write_text(AT_FDCWD, PRIVATE "/sys/fs/ext4/vdb/reserved_clusters", "256") < 0 ||
        umount(PRIVATE "/sys") < 0)
        die("set the reserve of", "the scratch disk");
}

const char *disk_mount(const char *template)
{
    char layers[256];
    snprintf(layers, sizeof layers,
             "lowerdir=%s,upperdir=" DISK_UPPER ",workdir=" DISK "/work,redirect_dir=on", template);
    await_path("/dev/vdb");
    if (mkdir(PRIVATE, 0700) < 0 || mkdir(DISK, 0700) < 0 ||
        mount("/dev/vdb", DISK, "ext4", MS_NOATIME, DISK_OPTIONS) < 0)
        die("mount", "the scratch disk");
    is_new = mkdir(DISK_UPPER, 0755) == 0;
    fix_reserve();
    hold_spares(false);
    if ((mkdir(DISK "/work", 0700) < 0 && errno != EEXIST) || mkdir("/overlay", 0755) < 0 ||
        mount("overlay", "/overlay", "overlay", MS_NOSUID | MS_NODEV | MS_NOATIME, layers) < 0)
        die("mount", "the overlay");
    hold_spares(true);
    return "/overlay";
}

void disk_furnish(void)
{
    if (mount("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777,nr_inodes=16384") < 0)
        die("mount", "/dev/shm");
    if (is_new)
        disk_hand_over();
}

void disk_hand_over(void)
{
    if (!layout_is_given() &&
        (chmod("/tmp", 01777) < 0 || chmod("/var/tmp", 01777) < 0 ||
         chown("/home/user", DEFAULT_USER, DEFAULT_USER) < 0))
        die("hand over", "the user's directories");
}

int grow_file_system(const char *path, unsigned long flags, uint64_t bytes)
{
    uint64_t blocks = bytes / BLOCK_BYTES;
    AUTO_CLOSE int fd = open(path, O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    /* ext4 zeroes the new inode tables at once, unless it expects to do so later. It never will. */
    mount(NULL, path, NULL, MS_REMOUNT | flags, "init_itable");
    int failure = ioctl(fd, EXT4_IOC_RESIZE_FS, &blocks) < 0 ? errno : 0;
    mount(NULL, path, NULL, MS_REMOUNT | flags, DISK_OPTIONS);
    errno = failure;
    /* One that has met an error refuses even the size that it has. Its files must stay in reach. */
    return failure && failure != EPERM ? -1 : 0;
}

int disk_grow(struct reader *request)
{
    return is_contained() ? 0 : grow_file_system(DISK, MS_NOATIME, take_u64(request));
}

int disk_flush(struct reader *request)
{
    (void)request;
    if (!is_contained()) /* where it would write out the whole host */
        sync();
    return 0;
}
