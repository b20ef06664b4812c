#include "report.h"

#include <signal.h>
#include <sys/wait.h>

#include "wire.h"

void report_write(uint8_t report[REPORT_BYTES], const struct cgroup *group, struct death death)
{
    int status = death.status;
    if (cgroup_read(group, "memory.events", "oom_kill ") > 0)
        death.findings |= HIT_MEMORY;
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        death.findings &= ~(uint32_t)KILLED_BY_AGENT; /* it ended by itself just before the kill */
    else if ((death.findings & HIT_MEMORY) && was_oom_victim(death.pid))
        death.findings |= KILLED_FOR_MEMORY;

    uint8_t *at = put_u32(report, WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0);
    at = put_u32(at, WIFEXITED(status) ? (uint32_t)WEXITSTATUS(status) : 0);
    at = put_u32(at, death.findings);
    at = put_u64(at, death.wall_us);
    at = put_u64(at, death.cpu_us);
    put_u64(at, cgroup_read(group, "memory.peak", ""));
}
