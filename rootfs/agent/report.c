#include "report.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"
#include "wire.h"

/* The kernel shows the status only while the process has its memory, and zero afterwards. */
bool is_exiting(pid_t pid, int *status)
{
    enum { FLAGS = 9, MEMORY = 23, STATUS = 52, EXITING = 4 };
    char text[1024] = "";
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
    char *field = fd < 0 || read(fd, text, sizeof text - 1) <= 0 ? NULL : strrchr(text, ')');
    for (int number = 3; field && (field = strchr(field + 1, ' ')); number++) {
        if ((number == FLAGS && !(strtoul(field, NULL, 10) & EXITING)) || (number == MEMORY && field[1] == '0'))
            return false;
        if (number == STATUS) {
            *status = atoi(field);
            return true;
        }
    }
    return false;
}

void report_write(uint8_t report[REPORT_BYTES], const struct cgroup *group, struct death death)
{
    int status = death.status;
    if (cgroup_gauge(group, OOM_KILLS) > 0)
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
    put_u64(at, cgroup_gauge(group, PEAK_MEMORY));
}
