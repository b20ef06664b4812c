/*
 * The helper owns the jails, so that the JVM, which reads hostile bytes, needs no privilege. It
 * serves one user on a Unix socket, runs only the VMM that it was started with, and opens the
 * caller's files with the caller's rights. Without root it confines as far as the host allows.
 *
 * Each request is served by a process of its own. So a step that fails just calls `refuse`, and
 * nothing needs closing. A jail that was half made is removed like any other.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define CGROUP_ROOT "/sys/fs/cgroup"
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_ID = 32, MAX_FILES = 16, MAX_FIELDS = 192 };

/*
 * A VMM's uid is the first plus its pid. Past the highest such come the ids that a runtime's users
 * stand for. All are in a range that systemd leaves unused.
 */
enum { FIRST_UID = 0x70000000, FIRST_MAPPED_ID = 0x70800000, MAPPED_IDS = 65536 };

/* An OCI runtime is jailed as a VMM is. */
enum vmm { QEMU, FIRECRACKER, GVISOR, CONTAINER };
enum cgroups { NO_CGROUPS, CGROUPS_V1, CGROUPS_V2 };

struct host {
    /* From the command line. */
    enum vmm vmm;
    const char *program, *jailer, *cgroup_parent, *trees;
    uid_t caller;

    /* Found once at start. From then on, a jail that can't have all of it is not made. */
    bool root, namespaces, apparmor;
    int landlock_abi;
    enum cgroups cgroups;
};
extern struct host host;

static inline bool is_runtime(void)
{
    return host.vmm == GVISOR || host.vmm == CONTAINER;
}

struct jail {
    const char *id;
    bool template; /* runs none of a user's code, and may write a snapshot */
    uint64_t memory_bytes;
    uint64_t largest_file; /* zero unless it has files to write */
    const char *exchange; /* the caller's directory for sockets and logs: `io` to the VMM */
    const char *sealed;   /* empty, or a file for the VMM to find on SEALED_FD */
    const char *tree;     /* the root for a runtime */
    size_t file_count, writable_count; /* those that it may write come first */
    struct {
        const char *name, *path;
    } files[MAX_FILES];
    char **arguments;
};

/* request.c */
extern int reply_fd;
extern gid_t caller_gid;
_Noreturn void serve(int connection);
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
void must(long result, const char *what, const char *object);
char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));
int write_file(const char *path, const char *content);
const char *read_file(const char *path); /* empty when unreadable; valid until the next call */

/* jail.c. Jails are directories in the working directory. */
bool namespaces_work(void);
bool has_every_uid(void);
pid_t fork_apart(bool namespaces, int cgroup);
pid_t jail_create(const struct jail *jail);
bool jail_is_running(const char *id);
void jail_remove(const char *id);

/* confine.c */
_Noreturn void confine_and_exec(const struct jail *jail, uid_t uid);

/* runtime.c */
_Noreturn void exec_runtime(const struct jail *jail, uid_t uid);

/* Enters the view, and there becomes root of a user namespace that belongs to `owner`. */
void enter_as_mapped_root(uid_t owner);

/* trees.c. Templates as plain directories, for runtimes. */
void tree_unpack(const char *name, const char *archive);
void tree_remove(const char *name);

/* restrict.c */
int landlock_abi(void);
int landlock_begin(void);
void landlock_allow(int ruleset, int fd, bool writable);
void landlock_enforce(int ruleset);
void forbid_connecting(void);

/* cgroup.c */
enum cgroups cgroups_offered(void);
int cgroup_create(const char *id, uint64_t memory_bytes); /* v2: its descriptor; else -1 */
void cgroup_join_v1(const char *id);
void cgroup_lend(const char *id); /* makes a part of it the container's, as `cgroup` in the view */
int cgroup_open_cpu_time(const char *id);
void cgroup_limit_cpu(const char *id, uint64_t percent);
void cgroup_limit_memory(const char *id, uint64_t bytes);
void cgroup_thaw(const char *id); /* on v1 a frozen process does not die */
void cgroup_remove(const char *id);
