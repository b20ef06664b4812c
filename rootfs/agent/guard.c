#include "guard.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>

#include "blocked.h"
#include "kernel.h"
#include "util.h"

enum { FIXED_ADDRESSES = 1, TRUNCATE = 1 << 14 };
enum {
    FILE_RIGHTS = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_READ_FILE | TRUNCATE
};

bool unguarded, unwatched;

/* Follows a link only where root alone can have put it, or one process could widen the next one's rules. */
static int open_path(char *path, struct stat *found)
{
    int fd = open("/", O_PATH | O_CLOEXEC);
    for (char *name; fd >= 0 && fstat(fd, found) == 0;) {
        if (!(name = strsep(&path, "/")))
            return fd;
        bool trusted = found->st_uid == 0 && !(found->st_mode & (S_IWGRP | S_IWOTH));
        int next = openat(fd, *name ? name : ".", O_PATH | O_CLOEXEC | (trusted ? 0 : O_NOFOLLOW));
        close(fd);
        fd = next;
    }
    close_fd(&fd);
    return -1;
}

/* A path that is not there allows nothing. */
static int restrict_paths(struct reader *guard)
{
    uint64_t handled = take_u32(guard);
    AUTO_CLOSE int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0)
        return -1;
    for (uint32_t left = take_u32(guard); left > 0 && !guard->bad; left--) {
        struct stat found;
        uint32_t rights = take_u32(guard);
        AUTO_CLOSE int fd = open_path(take_string(guard), &found);
        if (fd < 0)
            continue;
        struct landlock_path_beneath_attr rule = {S_ISDIR(found.st_mode) ? rights : rights & FILE_RIGHTS, fd};
        if (rule.allowed_access != 0 &&
            syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 && errno != EBADFD)
            return -1;
    }
    return (int)syscall(SYS_landlock_restrict_self, rules, 0);
}

/* gVisor has no listeners, so the filter answers by itself. Its own kill would end only a thread. */
static int restrict_calls_alone(const struct reader *filter)
{
    static struct sock_filter program[BPF_MAXINSNS];
    errno = EINVAL;
    if (filter->bad || filter->left > sizeof program)
        return -1;
    memcpy(program, filter->next, filter->left);
    struct sock_fprog whole = {(unsigned short)(filter->left / sizeof *program), program};
    for (struct sock_filter *step = program; step < program + whole.len; step++)
        if (step->code == (BPF_RET | BPF_K) && (step->k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_USER_NOTIF)
            step->k = step->k & (KILLS | TRAPS) ? SECCOMP_RET_TRAP : SECCOMP_RET_ERRNO | (step->k & ERRNO_BITS);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &whole);
}

/* The filter may forbid sendmsg, so it lets one pass that has a password, which the exec wipes. */
static int restrict_calls(const struct reader *filter, int handover)
{
    enum { PASSWORD = offsetof(struct seccomp_data, args[5]) };
    static struct sock_filter program[BPF_MAXINSNS];
    uint32_t password[2];
    if (getrandom(password, sizeof password, GRND_INSECURE) < 0)
        return -1;
    const struct sock_filter exception[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sendmsg, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PASSWORD),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, password[0], 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PASSWORD + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, password[1], 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    errno = EINVAL;
    if (filter->bad || filter->left > sizeof program - sizeof exception)
        return -1;
    memcpy(mempcpy(program, exception, sizeof exception), filter->next, filter->left);
    struct sock_fprog whole = {(unsigned short)(COUNT(exception) + filter->left / sizeof *program), program};
    /* Without SPEC_ALLOW, a filter would turn on mitigations that the VM around it makes needless. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | (is_contained() ? 0 : SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &whole);
    if (listener < 0)
        return -1;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof listener)];
    } rights = {.header = {.cmsg_len = CMSG_LEN(sizeof listener), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(rights.room + CMSG_LEN(0), &listener, sizeof listener);
    struct msghdr message = {.msg_iov = &(struct iovec){filter->next, filter->left},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    return syscall(SYS_sendmsg, handover, &message, 0, 0, 0, (uint64_t)password[1] << 32 | password[0]) < 0 ? -1 : 0;
}

int guard_apply(struct reader guard, int handover)
{
    if (unguarded)
        return 0;
    if ((take_u32(&guard) & FIXED_ADDRESSES) && personality(ADDR_NO_RANDOMIZE) < 0)
        return -1;
    for (uint32_t layers = take_u32(&guard); layers > 0 && !guard.bad; layers--)
        if (restrict_paths(&guard) < 0)
            return -1;
    return kernel == GVISOR ? restrict_calls_alone(&guard) : restrict_calls(&guard, handover);
}
