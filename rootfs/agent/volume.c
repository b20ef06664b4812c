#include "volume.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/dm-ioctl.h>

#include "disk.h"
#include "util.h"

#define FIFREEZE _IOWR('X', 119, int)
#define FITHAW _IOWR('X', 120, int)

struct table {
    struct dm_ioctl header;
    struct dm_target_spec target;
    char parameters[256];
};

static int tell_mapper(int control, unsigned long command, struct table *table, const char *name,
                       uint32_t flags)
{
    table->header = (struct dm_ioctl){.version = {4, 0, 0},
                                      .data_size = sizeof *table,
                                      .data_start = offsetof(struct table, target),
                                      .target_count = command == DM_TABLE_LOAD,
                                      .flags = flags | DM_SECURE_DATA_FLAG};
    snprintf(table->header.name, sizeof table->header.name, "%s", name);
    return ioctl(control, command, table);
}

/* The host formats a volume, so dev.portfire.storage.Xts must agree with this cipher. */
static int decrypt(const char *drive, const char *key, uint64_t bytes, bool writable,
                   char device[32])
{
    static struct table table;
    uint32_t flags = writable ? 0 : DM_READONLY_FLAG;
    AUTO_CLOSE int control = open("/dev/mapper/control", O_RDWR | O_CLOEXEC);
    if (control < 0 || tell_mapper(control, DM_DEV_CREATE, &table, drive, flags) < 0)
        return -1;
    uint64_t number = table.header.dev;
    snprintf(device, 32, "/dev/dm-%u", (unsigned)(number & 0xff));
    table.target = (struct dm_target_spec){.length = bytes / 512, .target_type = "crypt"};
    snprintf(table.parameters, sizeof table.parameters,
             "aes-xts-plain64 %s 0 /dev/%s 0 2 sector_size:4096 iv_large_sectors", key, drive);
    if (tell_mapper(control, DM_TABLE_LOAD, &table, drive, flags) < 0)
        return -1;
    return tell_mapper(control, DM_DEV_SUSPEND, &table, drive, flags);
}

int volume_mount(struct reader *request)
{
    const char *drive = take_string(request), *key = take_string(request);
    char *path = take_string(request), device[32];
    uint64_t bytes = take_u64(request);
    bool writable = take_u32(request) != 0;
    unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOATIME;
    if (make_parents(path) < 0 || (mkdir(path, 0755) < 0 && errno != EEXIST) ||
        decrypt(drive, key, bytes, writable, device) < 0)
        return -1;
    if (writable)
        return mount(device, path, "ext4", flags, DISK_OPTIONS) < 0
                   ? -1
                   : grow_file_system(path, flags, bytes);
    /* After a writer was lost, a reader sees what had left its journal. */
    return mount(device, path, "ext4", flags | MS_RDONLY, "norecovery");
}

int volume_settle(struct reader *request)
{
    AUTO_CLOSE int fd = open(take_string(request), O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || ioctl(fd, FIFREEZE, 0) < 0 ? -1 : ioctl(fd, FITHAW, 0);
}
