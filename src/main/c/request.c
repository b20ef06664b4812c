/* A request is fields that each end in NUL. The reply is "ok TEXT" or "error TEXT". */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "helper.h"

enum { MAX_REQUEST = 64 << 10, REQUEST_SECONDS = 120, TREE_SECONDS = 3600 };

#define MOST_BYTES ((uint64_t)1 << 42)
#define WORD "abcdefghijklmnopqrstuvwxyz0123456789"

int reply_fd = STDERR_FILENO;
gid_t caller_gid;

static char *fields[MAX_FIELDS + 1];
static char **next_field = fields;

void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    dprintf(reply_fd, "error ");
    vdprintf(reply_fd, format, arguments);
    dprintf(reply_fd, "\n");
    va_end(arguments);
    _exit(1);
}

void must(long result, const char *what, const char *object)
{
    if (result < 0)
        refuse("cannot %s %s: %s", what, object, strerror(errno));
}

char *text(const char *format, ...)
{
    char *result;
    va_list arguments;
    va_start(arguments, format);
    must(vasprintf(&result, format, arguments), "allocate", "memory");
    va_end(arguments);
    return result;
}

int write_file(const char *path, const char *content)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int result = write(fd, content, strlen(content)) < 0 ? -1 : 0, error = errno;
    close(fd);
    errno = error;
    return result;
}

const char *read_file(const char *path)
{
    static char content[4096];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, content, sizeof content - 1);
    content[length < 0 ? 0 : length] = '\0';
    if (fd >= 0)
        close(fd);
    return content;
}

static void receive(int connection)
{
    static char request[MAX_REQUEST];
    size_t length = 0, count = 0;
    for (ssize_t got; (got = read(connection, request + length, sizeof request - length)) > 0;)
        length += (size_t)got;
    if (length == 0 || length == sizeof request || request[length - 1] != '\0')
        refuse("the request is cut short or over %d bytes", MAX_REQUEST);
    for (char *field = request; field < request + length; field += strlen(field) + 1) {
        if (count == MAX_FIELDS)
            refuse("the request has over %d fields", MAX_FIELDS);
        fields[count++] = field;
    }
}

static const char *take(const char *what)
{
    if (!*next_field)
        refuse("the request lacks %s", what);
    return *next_field++;
}

static const char *take_word(const char *what)
{
    const char *word = take(what);
    if (!*word || strlen(word) > MAX_ID || word[strspn(word, WORD)])
        refuse("%s must be 1 to %d of [a-z0-9]", what, MAX_ID);
    return word;
}

static uint64_t take_number(const char *what, uint64_t least, uint64_t most)
{
    const char *digits = take(what);
    uint64_t number = strtoull(digits, NULL, 10);
    if (!*digits || digits[strspn(digits, "0123456789")] || number < least || number > most)
        refuse("%s is out of range", what);
    return number;
}

static void take_end(void)
{
    if (*next_field)
        refuse("the request has too many fields");
}

static const char *take_only_id(void)
{
    const char *id = take_word("the id");
    take_end();
    return id;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* An emulated guest reads the host's cycle counter, but can't time it. */
static void cycle_rate(void)
{
    take_end();
    double times[2] = {0, 0};
    uint64_t cycles[2] = {0, 0};
    for (int end = 0; end < 2; end++) {
        /* Keep the reading that was least disturbed. */
        double best = 1e9;
        for (int attempt = 0; attempt < 20; attempt++) {
            double before = seconds_now();
            uint64_t count = __rdtsc();
            double spread = seconds_now() - before;
            if (spread < best) {
                best = spread;
                times[end] = before + spread / 2;
                cycles[end] = count;
            }
        }
        if (end == 0)
            usleep(20000);
    }
    dprintf(reply_fd, "ok %.0f", (double)(cycles[1] - cycles[0]) / (times[1] - times[0]) / 1000);
}

static void describe(void)
{
    static const char *const cgroups[] = {"", " cgroup-v1", " cgroup-v2"};
    static const char *const vmms[] = {"qemu", "firecracker", "gvisor", "container"};
    const char *vmm = host.jailer ? "jailer" : vmms[host.vmm];
    take_end();
    dprintf(reply_fd, "ok %s\n%s\n%s%s%s%s%s%s", vmm, host.program, is_runtime() ? "user-namespace" : "seccomp",
            host.apparmor ? " apparmor" : "",
            host.namespaces ? " namespaces chroot" : "", host.landlock_abi > 0 ? " landlock" : "",
            host.root && (host.jailer || host.vmm != FIRECRACKER) ? " uid" : "", cgroups[host.cgroups]);
}

static void create_from(struct jail jail)
{
    if (is_runtime() != (jail.tree != NULL))
        refuse("only a runtime has a tree, and it must");
    jail.id = take_word("the id");
    jail.template = take_number("the template flag", 0, 1);
    jail.memory_bytes = take_number("the memory limit", 1 << 20, MOST_BYTES);
    jail.exchange = take("the exchange directory");
    jail.sealed = take("the sealed file");
    jail.file_count = take_number("the count of files", 0, MAX_FILES);
    for (size_t i = 0; i < jail.file_count; i++) {
        jail.files[i].name = take_word("a file's name");
        jail.files[i].path = take("a file's path");
    }
    jail.arguments = next_field;
    if (host.vmm == FIRECRACKER) /* its flags can switch its seccomp filter off */
        take_end();
    dprintf(reply_fd, "ok %d", jail_create(&jail));
}

static void create(void)
{
    create_from((struct jail){0});
}

static void create_writable(void)
{
    struct jail jail = {.largest_file = take_number("the largest file", 1, MOST_BYTES)};
    jail.writable_count = take_number("the count of writable files", 1, MAX_FILES);
    create_from(jail);
}

static void contain(void)
{
    create_from((struct jail){.tree = take_word("the tree")});
}

static const char *take_tree(void)
{
    if (!is_runtime())
        refuse("only a runtime has trees");
    alarm(TREE_SECONDS);
    return take_word("the tree");
}

static void unpack(void)
{
    const char *name = take_tree(), *archive = take("the archive");
    take_end();
    tree_unpack(name, archive);
    dprintf(reply_fd, "ok ");
}

static void forget(void)
{
    const char *name = take_tree();
    take_end();
    tree_remove(name);
    dprintf(reply_fd, "ok ");
}

static void require_running(const char *id)
{
    take_end();
    if (!jail_is_running(id))
        refuse("no VMM is running in jail %s", id);
}

static void limit_memory(void)
{
    const char *id = take_word("the id");
    uint64_t bytes = take_number("the memory limit", 1 << 20, MOST_BYTES);
    require_running(id);
    cgroup_limit_memory(id, bytes);
    dprintf(reply_fd, "ok ");
}

static void limit(void)
{
    const char *id = take_word("the id");
    uint64_t percent = take_number("the CPU percentage", 1, 100000);
    require_running(id);
    cgroup_limit_cpu(id, percent);
    dprintf(reply_fd, "ok ");
}

static void status(void)
{
    dprintf(reply_fd, "ok %s", jail_is_running(take_only_id()) ? "running" : "stopped");
}

static void remove_jail(void)
{
    jail_remove(take_only_id());
    dprintf(reply_fd, "ok ");
}

static void list_in(const char *path, const char *what)
{
    take_end();
    DIR *directory = opendir(path);
    if (!directory)
        refuse("cannot list the %s: %s", what, strerror(errno));
    dprintf(reply_fd, "ok ");
    for (struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            dprintf(reply_fd, "%s\n", entry->d_name);
    closedir(directory);
}

static void list(void)
{
    list_in(".", "jails");
}

static void list_trees(void)
{
    list_in(host.trees ? host.trees : "", "trees");
}

void serve(int connection)
{
    static const struct {
        const char *name;
        void (*act)(void);
    } verbs[] = {{"describe", describe}, {"cycles", cycle_rate},
                 {"create", create},     {"create-writable", create_writable},
                 {"limit", limit},       {"limit-memory", limit_memory},
                 {"status", status},     {"remove", remove_jail},
                 {"list", list},         {"contain", contain},
                 {"unpack", unpack},     {"forget", forget},
                 {"trees", list_trees}};

    reply_fd = connection;
    alarm(REQUEST_SECONDS);
    struct ucred peer = {0};
    socklen_t length = sizeof peer;
    must(getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length), "identify", "the caller");
    if (peer.uid != host.caller)
        refuse("the helper serves uid %u only", host.caller);
    caller_gid = peer.gid;

    receive(connection);
    const char *verb = take("a verb");
    for (size_t i = 0; i < COUNT(verbs); i++) {
        if (strcmp(verb, verbs[i].name) == 0) {
            verbs[i].act();
            _exit(0);
        }
    }
    refuse("unknown verb");
}
