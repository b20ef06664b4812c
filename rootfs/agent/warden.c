#include "warden.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "cgroup_v1.h"
#include "kernel.h"
#include "util.h"

/* No program under gVisor gets memory faster than this. */
enum { BYTES_PER_US = 2000, SOONEST_US = 5000, RUN_US = 10000, LATEST_US = 100000, FREEING_US = 100000 };
enum { LOOKS_TO_STOP = 3, STOLEN_US = 200000 };

static const struct cgroup *watched, *frozen;
static struct limits allowed;
static int host_cpu = -1;
static uint64_t baseline, peak, times_full, next_look, looks_frozen, cpu_when_frozen;

static struct victim {
    pid_t pid;
    uint32_t group;
    uint64_t pages;
} victims[64];
static size_t victim_count;
static pid_t dying;

/* The quick figure counts cached files too, which a kernel would give up before it killed. */
static uint64_t in_use(void)
{
    struct sysinfo memory;
    uint64_t used = sysinfo(&memory) < 0 ? 0 : (memory.totalram - memory.freeram) * memory.mem_unit;
    if (watched && used > allowed.memory + baseline)
        used = read_number(AT_FDCWD, "/proc/meminfo", "AnonPages:") << 10;
    used -= least(used, baseline);
    peak = used > peak ? used : peak;
    return used;
}

uint64_t warden_host_cpu(void)
{
    char text[32] = "";
    if (kernel != GVISOR || pread(host_cpu, text, sizeof text - 1, 0) <= 0)
        return 0;
    /* v2 has "usage_usec N", and v1 only nanoseconds. */
    const char *number = strchr(text, ' ');
    return number ? strtoull(number, NULL, 10) : strtoull(text, NULL, 10) / 1000;
}

void warden_open(int cpu)
{
    host_cpu = cpu;
    baseline = kernel == GVISOR ? read_number(AT_FDCWD, "/proc/meminfo", "AnonPages:") << 10 : 0;
}

static uint64_t pages_of(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/statm", pid);
    return read_number(AT_FDCWD, path, " ");
}

static void weigh(pid_t pid, void *heaviest)
{
    uint64_t pages = pages_of(pid);
    if (pages > ((struct victim *)heaviest)->pages)
        *(struct victim *)heaviest = (struct victim){.pid = pid, .pages = pages};
}

/* As Linux does, it takes the largest. */
static void kill_heaviest(void)
{
    char path[32];
    struct victim victim = {0};
    v1_each_process(watched->directory, weigh, &victim);
    if (victim.pid == 0)
        return;
    snprintf(path, sizeof path, "/proc/%d/cgroup", victim.pid);
    victim.group = (uint32_t)read_number(AT_FDCWD, path, "program-");
    victims[victim_count++ % COUNT(victims)] = victim;
    kill(dying = victim.pid, SIGKILL);
}

/* The first process was born root's, and so is not counted with the rest. */
static void limit_tasks(pid_t pid, void *ignored)
{
    (void)ignored;
    prlimit(pid, RLIMIT_NPROC, &(struct rlimit){allowed.tasks - 1, allowed.tasks - 1}, NULL);
}

void warden_limit(const struct cgroup *group, struct limits limits)
{
    watched = group;
    allowed = limits;
    peak = times_full = next_look = 0;
    /* gVisor asks pids.max at only some forks. Later processes inherit this from the agent, which is exempt. */
    limit_tasks(0, NULL);
    v1_each_process(group->directory, limit_tasks, NULL);
    if (in_use() > allowed.memory) /* its files alone may be too much */
        kill_heaviest();
}

void warden_restart_peak(void)
{
    peak = 0;
}

void warden_forget(const struct cgroup *group)
{
    watched = watched == group ? NULL : watched;
    frozen = frozen == group ? NULL : frozen;
}

bool warden_freeze(const struct cgroup *group)
{
    bool changes = frozen != group;
    frozen = group;
    looks_frozen = changes ? 0 : looks_frozen;
    return changes;
}

static void send(pid_t pid, void *number)
{
    kill(pid, *(int *)number);
}

/* A program can have a timer wake it. Its clocks stand still, so one that goes on running is killed. */
static void keep_frozen(void)
{
    uint64_t cpu = v1_gauge(frozen, CPU_US);
    if (++looks_frozen <= LOOKS_TO_STOP)
        cpu_when_frozen = cpu;
    v1_each_process(frozen->directory, send, &(int){cpu > cpu_when_frozen + STOLEN_US ? SIGKILL : SIGSTOP});
}

/* The dead count too until they are reaped, and they have left their cgroup. One of all is the agent. */
void warden_count_tasks(void)
{
    struct sysinfo all;
    times_full += watched && allowed.tasks > 1 && sysinfo(&all) == 0 && all.procs > allowed.tasks;
}

/* Returns how long the next look can wait. */
static uint64_t look(void)
{
    if (frozen)
        keep_frozen();
    warden_count_tasks();
    /* No other is killed for the memory that this one has yet to give back. */
    if (dying && pages_of(dying) > 0)
        return SOONEST_US;
    if (dying) {
        dying = 0;
        return FREEING_US;
    }
    uint64_t used = in_use();
    if (used > allowed.memory) {
        kill_heaviest();
        return SOONEST_US;
    }
    uint64_t latest = watched->id != 0 && !frozen ? RUN_US : LATEST_US;
    return least(SOONEST_US + (allowed.memory - used) / BYTES_PER_US, latest);
}

void warden_look(bool busy, int *timeout)
{
    if (!watched || !busy)
        return;
    uint64_t now = monotonic_us();
    if (next_look == 0)
        next_look = now + SOONEST_US;
    if (now >= next_look)
        next_look = now + look();
    int wait = (int)((next_look - now) / 1000 + 1);
    if (*timeout < 0 || wait < *timeout)
        *timeout = wait;
}

uint64_t warden_gauge(const struct cgroup *group, enum gauge gauge)
{
    uint64_t count = 0;
    switch (gauge) {
    case MEMORY:
        return in_use();
    case PEAK_MEMORY:
        in_use();
        return least(peak, allowed.memory);
    case OOM_KILLS:
        for (size_t i = 0; i < least(victim_count, COUNT(victims)); i++)
            count += victims[i].group == group->id;
        return count;
    case REFUSED_FORKS:
        return group == watched ? times_full : 0;
    default:
        return 0;
    }
}

bool warden_killed(pid_t pid)
{
    for (size_t i = 0; i < least(victim_count, COUNT(victims)); i++)
        if (victims[i].pid == pid)
            return true;
    return false;
}
