#include "ports.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "util.h"

enum { MAX_PORTS = 256, LAST_PORT = 65535, IPV6 = 2 };

static struct listener {
    int fd;
    uint32_t port;
    bool six, wanted;
} listeners[2 * MAX_PORTS];
static size_t count;
static int events = -1;

/* Without IPv6, a client that tries ::1 for localhost goes on to 127.0.0.1. */
static int listen_on(uint32_t port, bool six)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
    address.sin6_addr.s6_addr[10] = address.sin6_addr.s6_addr[11] = six ? 0 : 0xff;
    int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0 ||
        epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) < 0)
        close_fd(&fd);
    return fd;
}

static void drop(size_t at)
{
    epoll_ctl(events, EPOLL_CTL_DEL, listeners[at].fd, NULL);
    close_fd(&listeners[at].fd);
    listeners[at] = listeners[--count];
}

/* A port that a sandbox's own server has taken since stays that server's. */
static int want(uint32_t port, bool six)
{
    size_t at = 0;
    while (at < count && listeners[at].port != port)
        at++;
    if (at < count && listeners[at].six != six) {
        drop(at);
        at = count;
    }
    errno = E2BIG;
    if (at == COUNT(listeners))
        return -1;
    if (at == count) {
        if ((listeners[at].fd = listen_on(port, six)) < 0)
            return errno == EADDRINUSE ? 0 : -1;
        listeners[at].six = six;
        listeners[count++].port = port;
    }
    listeners[at].wanted = true;
    return 0;
}

static void close_unwanted(void)
{
    for (size_t at = count; at-- > 0;) {
        if (listeners[at].wanted)
            listeners[at].wanted = false;
        else
            drop(at);
    }
}

int ports_listen(struct reader *request)
{
    if (events < 0 && (events = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return -1;
    while (request->left > 0) {
        uint32_t families = take_u32(request), first = take_u32(request), last = take_u32(request);
        errno = EINVAL;
        if (request->bad || last > LAST_PORT)
            return -1;
        for (uint32_t port = first; port <= last; port++)
            if (want(port, families & IPV6) < 0)
                return -1;
    }
    close_unwanted();
    return events;
}

int ports_accept(void)
{
    struct epoll_event ready;
    return epoll_wait(events, &ready, 1, 0) < 1 ? -1
                                                : accept4(ready.data.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}
