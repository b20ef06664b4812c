/*
 * Preloaded under a gVisor that refuses AT_NO_AUTOMOUNT, where nothing is mounted on demand anyway.
 * It links with no C library, so it fits whichever a template has.
 */
#include <linux/fcntl.h>
#include <sys/syscall.h>

long syscall(long number, ...);

int fstatat(int directory, const char *path, void *status, int flags);
int fstatat64(int directory, const char *path, void *status, int flags) __attribute__((alias("fstatat")));
int statx(int directory, const char *path, int flags, unsigned mask, void *status);

int fstatat(int directory, const char *path, void *status, int flags)
{
    return (int)syscall(SYS_newfstatat, directory, path, status, flags & ~AT_NO_AUTOMOUNT);
}

int statx(int directory, const char *path, int flags, unsigned mask, void *status)
{
    return (int)syscall(SYS_statx, directory, path, flags & ~AT_NO_AUTOMOUNT, mask, status);
}
