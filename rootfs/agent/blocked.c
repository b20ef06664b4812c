#include "blocked.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "util.h"

/* Past these, a filter's calls fail with ENOSYS and are not counted. */
enum { MAX_LISTENERS = 1024, MAX_KEPT_BYTES = 4 << 20 };

struct listener {
    int fd;
    bool spent;
    size_t bytes;
    struct sock_filter *filter; /* NULL when free */
};

struct blocked blocked_calls[SYSTEM_CALLS];

static struct listener listeners[MAX_LISTENERS];
static int events = -1, handover[2];
static size_t kept_bytes, slots_used;

static int watch(int fd, struct listener *listener)
{
    return epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = listener}});
}

int blocked_open(void)
{
    if ((events = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, handover) < 0 || watch(handover[0], NULL) < 0)
        die("listen for", "blocked calls");
    return events;
}

int blocked_handover(void)
{
    return handover[1];
}

/* A forked child may hold the descriptor too, so closing alone would not end its events. */
static void retire(struct listener *listener)
{
    epoll_ctl(events, EPOLL_CTL_DEL, listener->fd, NULL);
    listener->spent = true;
}

/* Freeing a filter rewrites the kernel's code, which is slow, so it waits for the next process. */
static void forget(struct listener *listener)
{
    close_fd(&listener->fd);
    kept_bytes -= listener->bytes;
    free(listener->filter);
    listener->filter = NULL;
}

static void adopt(void)
{
    static struct sock_filter filter[BPF_MAXINSNS];
    char rights[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){filter, sizeof filter},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = sizeof rights};
    ssize_t bytes = recvmsg(handover[0], &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (bytes <= 0 || message.msg_controllen == 0)
        return;
    int fd;
    memcpy(&fd, rights + CMSG_LEN(0), sizeof fd);
    for (struct listener *each = listeners; each < listeners + slots_used; each++)
        if (each->filter && each->spent)
            forget(each);
    size_t slot = 0;
    while (slot < MAX_LISTENERS && listeners[slot].filter)
        slot++;
    void *copy = slot < MAX_LISTENERS && kept_bytes < MAX_KEPT_BYTES ? malloc((size_t)bytes) : NULL;
    if (!copy) {
        close(fd);
        return;
    }
    listeners[slot] = (struct listener){fd, false, (size_t)bytes, memcpy(copy, filter, (size_t)bytes)};
    kept_bytes += (size_t)bytes;
    slots_used += slot == slots_used;
    if (watch(fd, &listeners[slot]) < 0)
        forget(&listeners[slot]);
}

/* The kernel has checked the filter, and does not tell what it returned. */
static uint32_t verdict_of(const struct sock_filter *step, const struct seccomp_data *call)
{
    for (uint32_t value = 0;; step++) {
        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            memcpy(&value, (const char *)call + step->k, sizeof value);
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            value &= step->k;
            break;
        case BPF_JMP | BPF_JA:
            step += step->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            step += value == step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            step += value > step->k ? step->jt : step->jf;
            break;
        default:
            return step->k & SECCOMP_RET_DATA;
        }
    }
}

static bool would_survive(pid_t thread)
{
    static const char *const masks[] = {"\nSigBlk:", "\nSigIgn:", "\nSigCgt:"};
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/%d/status", thread);
    AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        return true;
    for (size_t i = 0; i < COUNT(masks); i++) {
        const char *line = strstr(text, masks[i]);
        if (!line || (strtoull(line + strlen(masks[i]), NULL, 16) >> (SIGSYS - 1) & 1))
            return true;
    }
    return false;
}

static void answer(const struct listener *listener)
{
    struct seccomp_notif call = {0};
    if (ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    uint32_t verdict = verdict_of(listener->filter, &call.data);
    bool is_native = call.data.arch == 0xc000003e;
    struct blocked *entry = &blocked_calls[least(is_native ? (uint32_t)call.data.nr : ~0u, SYSTEM_CALLS - 1)];
    *entry = (struct blocked){(uint32_t)least(entry->count + 1ull, INT32_MAX), verdict};
    if (verdict & (KILLS | TRAPS))
        syscall(SYS_tkill, call.pid, (verdict & KILLS) && would_survive((pid_t)call.pid) ? SIGKILL : SIGSYS);
    struct seccomp_notif_resp reply = {.id = call.id, .error = -(int)(verdict & ERRNO_BITS)};
    ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

bool blocked_answer(void)
{
    struct epoll_event ready[16];
    bool any_spent = false;
    int count = epoll_wait(events, ready, COUNT(ready), 0);
    for (int i = 0; i < count; i++) {
        if (!ready[i].data.ptr) {
            adopt();
        } else if (ready[i].events & EPOLLIN) {
            answer(ready[i].data.ptr);
        } else {
            retire(ready[i].data.ptr);
            any_spent = true;
        }
    }
    return any_spent;
}
