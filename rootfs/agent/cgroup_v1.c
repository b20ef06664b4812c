#include "cgroup_v1.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel.h"
#include "util.h"
#include "warden.h"

#define OWN "/dev/.cgroup"

enum { PATH_BYTES = 112, MOST_ROUNDS = 64 };

/* gVisor has the first two. The first also says who the members are. */
static const char *const controllers[] = {"cpuacct", "pids", "memory", "cpu", "freezer"};

static int root = -1;
static uint32_t starved;

static size_t controller_count(void)
{
    return kernel == GVISOR ? 2 : COUNT(controllers);
}

static char *path_of(char path[PATH_BYTES], const struct cgroup *group, const char *controller, const char *file)
{
    snprintf(path, PATH_BYTES, "%s/%s%s%s", controller, group->name, *file ? "/" : "", file);
    return path;
}

/* A file's name begins with its controller's. */
static char *file_of(char path[PATH_BYTES], const struct cgroup *group, const char *file)
{
    snprintf(path, PATH_BYTES, "%.*s/%s/%s", (int)strcspn(file, "."), file, group->name, file);
    return path;
}

static int set(const struct cgroup *group, const char *file, uint64_t value)
{
    char path[PATH_BYTES];
    return write_number(root, file_of(path, group, file), value);
}

static int say(const struct cgroup *group, const char *file, const char *word)
{
    char path[PATH_BYTES];
    return write_text(root, file_of(path, group, file), word);
}

static uint64_t get(const struct cgroup *group, const char *file, const char *key)
{
    char path[PATH_BYTES];
    return read_number(root, file_of(path, group, file), key);
}

int v1_mount(void)
{
    if (mkdir(OWN, 0700) < 0)
        return -1;
    for (size_t i = 0; i < controller_count(); i++) {
        char path[PATH_BYTES];
        snprintf(path, sizeof path, OWN "/%s", controllers[i]);
        if (mkdir(path, 0700) < 0 || mount("cgroup", path, "cgroup", 0, controllers[i]) < 0)
            return -1;
    }
    return open(OWN, O_DIRECTORY | O_CLOEXEC);
}

void v1_open(int hierarchies)
{
    root = hierarchies;
}

/* Two controllers may share a hierarchy. */
int v1_make(struct cgroup *group)
{
    char path[PATH_BYTES];
    for (size_t i = 0; i < controller_count(); i++)
        if (mkdirat(root, path_of(path, group, controllers[i], ""), 0755) < 0 && (i == 0 || errno != EEXIST))
            return -1;
    group->directory = openat(root, path_of(path, group, controllers[0], ""), O_DIRECTORY | O_CLOEXEC);
    return group->directory < 0 ? -1 : 0;
}

int v1_limit_memory(const struct cgroup *group, uint64_t bytes)
{
    if (kernel == GVISOR)
        return 0;
    if (set(group, "memory.swappiness", 0) == 0 && set(group, "memory.limit_in_bytes", bytes) == 0)
        return 0;
    if (errno != EBUSY || group->id == 0)
        return -1;
    /* It has more already. There v2 kills, and v1 only refuses. */
    starved = group->id;
    v1_kill(group);
    return 0;
}

int v1_limit(const struct cgroup *group, struct limits limits)
{
    if (set(group, "pids.max", limits.tasks) < 0)
        return -1;
    if (kernel == GVISOR) {
        warden_limit(group, limits);
        return 0;
    }
    uint64_t quota = (uint64_t)limits.cpu_percent * CPU_PERIOD_US / 100;
    set(group, "memory.max_usage_in_bytes", 0);
    set(group, "cpu.cfs_burst_us", 0);
    if (set(group, "cpu.cfs_period_us", CPU_PERIOD_US) < 0 || set(group, "cpu.cfs_quota_us", quota) < 0)
        return -1;
    return set(group, "cpu.cfs_burst_us", quota) < 0 && errno != ENOENT ? -1 : 0;
}

uint64_t v1_each_process(int directory, void (*visit)(pid_t, void *), void *context)
{
    uint64_t hash = 0;
    int fd = openat(directory, "cgroup.procs", O_RDONLY | O_CLOEXEC);
    FILE *members = fd < 0 ? NULL : fdopen(fd, "r");
    for (int pid; members && fscanf(members, "%d", &pid) == 1;) {
        hash += (uint64_t)pid * (uint64_t)pid + 1;
        if (pid > 1)
            visit(pid, context);
    }
    if (members)
        fclose(members);
    else
        close_fd(&fd);
    fd = openat(directory, ".", O_DIRECTORY | O_CLOEXEC);
    DIR *below = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry; below && (entry = readdir(below));) {
        if (strncmp(entry->d_name, "program-", 8) != 0)
            continue;
        AUTO_CLOSE int child = openat(directory, entry->d_name, O_DIRECTORY | O_CLOEXEC);
        hash += child < 0 ? 0 : v1_each_process(child, visit, context);
    }
    if (below)
        closedir(below);
    else
        close_fd(&fd);
    return hash;
}

static void send_signal(pid_t pid, void *number)
{
    kill(pid, *(int *)number);
}

/* Until no member is new: one may have forked just before its signal came. */
static void signal_all(const struct cgroup *group, int number)
{
    uint64_t last = 0, now;
    for (int round = 0; round < MOST_ROUNDS; round++, last = now)
        if ((now = v1_each_process(group->directory, send_signal, &number)) == last)
            break;
}

int v1_freeze(const struct cgroup *group, bool frozen)
{
    if (kernel != GVISOR)
        return say(group, "freezer.state", frozen ? "FROZEN" : "THAWED");
    if (warden_freeze(frozen ? group : NULL))
        signal_all(group, frozen ? SIGSTOP : SIGCONT);
    return 0;
}

void v1_kill(const struct cgroup *group)
{
    if (kernel != GVISOR)
        v1_freeze(group, true);
    signal_all(group, SIGKILL);
    if (kernel != GVISOR) {
        /* Dying takes CPU time, which a throttled group would have to wait for. */
        set(group, "cpu.cfs_burst_us", 0);
        say(group, "cpu.cfs_quota_us", "-1");
        v1_freeze(group, false);
    }
}

int v1_remove(const struct cgroup *group)
{
    char path[PATH_BYTES];
    for (size_t i = 0; i < controller_count(); i++)
        if (unlinkat(root, path_of(path, group, controllers[i], ""), AT_REMOVEDIR) < 0 && errno != ENOENT)
            return -1;
    warden_forget(group);
    return 0;
}

uint64_t v1_gauge(const struct cgroup *group, enum gauge gauge)
{
    static const struct {
        const char *file, *key;
    } places[] = {
        [MEMORY] = {"memory.usage_in_bytes", ""},          [CACHE] = {"memory.stat", "total_cache "},
        [PEAK_MEMORY] = {"memory.max_usage_in_bytes", ""}, [OOM_KILLS] = {"memory.oom_control", "\noom_kill "},
        [TASKS] = {"pids.current", ""},                    [REFUSED_FORKS] = {"pids.events", "max "},
    };
    if (gauge == CPU_US)
        return get(group, "cpuacct.usage", "") / 1000;
    if (gauge == OOM_KILLS && starved != 0 && group->id == starved)
        return 1;
    if (kernel == GVISOR && gauge != TASKS)
        return warden_gauge(group, gauge);
    return get(group, places[gauge].file, places[gauge].key);
}

/* A thread that moves only itself is spared the kernel's global lock. */
static int join(const struct cgroup *group, const char *controller)
{
    char path[PATH_BYTES];
    return write_number(root, path_of(path, group, controller, "tasks"), kernel == GVISOR ? (uint64_t)getpid() : 0);
}

/* The controllers that could hold the child up come after its word to the agent, which waits. */
static void enter(const struct cgroup *group, const struct cgroup *counted, int word)
{
    /* gVisor's limit does not reach the groups below. */
    int error = join(group, "cpuacct") < 0 || join(kernel == GVISOR ? counted : group, "pids") < 0 ? errno : 0;
    if (write_all(word, &error, sizeof error) < 0 || error)
        _exit(126);
    for (size_t i = 2; i < controller_count(); i++)
        if (join(group, controllers[i]) < 0)
            _exit(126);
}

pid_t v1_fork(const struct cgroup *group, const struct cgroup *counted)
{
    /* Linux lets a task move into a group that is full. */
    uint64_t most = get(counted, "pids.max", "");
    int ends[2], error = EAGAIN;
    errno = EAGAIN;
    if ((most > 0 && v1_gauge(counted, TASKS) >= most) || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    AUTO_CLOSE int hears = ends[0];
    pid_t pid = fork();
    if (pid == 0)
        enter(group, counted, ends[1]);
    close_fd(&ends[1]);
    if (pid <= 0)
        return pid;
    errno = read(hears, &error, sizeof error) == sizeof error ? error : EAGAIN;
    return errno ? -1 : pid;
}
