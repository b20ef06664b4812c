/* Landlock and seccomp: confinement that needs neither root nor user namespaces. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>

#include "helper.h"

/* Spelt out, since the host's headers may be older than its kernel. */
enum {
    ACCESS_ABI_1 = (1 << 13) - 1,
    ACCESS_REFER = 1 << 13,
    ACCESS_TRUNCATE = 1 << 14,
    TCP_BIND_AND_CONNECT = 3,
    ABSTRACT_SOCKETS_AND_SIGNALS = 3,
    X32_BIT = 0x40000000,
};

int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return abi < 0 ? 0 : (int)abi;
}

int landlock_begin(void)
{
    int abi = host.landlock_abi;
    struct {
        uint64_t files, network, scopes;
    } handled = {
        .files = ACCESS_ABI_1 | (abi >= 2 ? ACCESS_REFER : 0) | (abi >= 3 ? ACCESS_TRUNCATE : 0),
        .network = abi >= 4 ? TCP_BIND_AND_CONNECT : 0,
        .scopes = abi >= 6 ? ABSTRACT_SOCKETS_AND_SIGNALS : 0,
    };
    long ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    must(ruleset, "create", "a Landlock ruleset");
    return (int)ruleset;
}

void landlock_allow(int ruleset, int fd, bool writable)
{
    struct stat status;
    must(fstat(fd, &status), "examine", "a file for Landlock");
    bool directory = S_ISDIR(status.st_mode);
    uint64_t access = LANDLOCK_ACCESS_FS_READ_FILE | (directory ? LANDLOCK_ACCESS_FS_READ_DIR : 0);
    if (writable)
        access |= LANDLOCK_ACCESS_FS_WRITE_FILE | (host.landlock_abi >= 3 ? ACCESS_TRUNCATE : 0);
    else
        access |= LANDLOCK_ACCESS_FS_EXECUTE;
    if (writable && directory)
        access |= LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
                  LANDLOCK_ACCESS_FS_REMOVE_FILE;
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    must(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0), "add",
         "a Landlock rule");
}

void landlock_enforce(int ruleset)
{
    must(syscall(SYS_landlock_restrict_self, ruleset, 0), "enforce", "the Landlock ruleset");
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define DENY BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define IF(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1)
#define UNLESS(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 1, 0)

/* Landlock leaves UDP open, and every named Unix socket of the user's, such as the session bus. */
void forbid_connecting(void)
{
    struct sock_filter filter[] = {
        LOAD(arch),
        UNLESS(BPF_JEQ, AUDIT_ARCH_X86_64), DENY,
        LOAD(nr),
        IF(BPF_JGE, X32_BIT), DENY,
        IF(BPF_JEQ, SYS_connect), DENY,
        IF(BPF_JEQ, SYS_io_uring_setup), DENY,
        IF(BPF_JEQ, SYS_ptrace), DENY,
        UNLESS(BPF_JEQ, SYS_socket), ALLOW,
        LOAD(args[0]),
        UNLESS(BPF_JEQ, AF_UNIX), DENY,
        LOAD(args[1]),
        IF(BPF_JSET, SOCK_DGRAM), DENY,
        ALLOW,
    };
    struct sock_fprog program = {.len = COUNT(filter), .filter = filter};
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0), "install", "a seccomp filter");
}
