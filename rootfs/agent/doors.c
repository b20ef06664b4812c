#include "doors.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <linux/filter.h>

#include "kernel.h"
#include "link.h"
#include "ports.h"
#include "steer.h"
#include "util.h"

/* Together they leave the host streams of its own. */
enum { MAX_CONNECTIONS = 176, MAX_DATAGRAMS = 32, MAX_QUERY = 512, KNOCK_BYTES = 24 };

struct connection {
    struct stream *stream; /* NULL when free */
    int fd, sink, source;
    bool shut, ended, finished;
};

struct datagram {
    bool waiting;
    struct sockaddr_in sender;
    struct in_addr receiver;
};

static int doors[DOORS] = {-1, -1, -1, -1};
static struct connection connections[MAX_CONNECTIONS];
static struct datagram datagrams[MAX_DATAGRAMS];

static int enable(int fd, int level, int option)
{
    return setsockopt(fd, level, option, &(int){1}, sizeof(int));
}

static int open_door(enum door door, int family, int type, int protocol)
{
    return doors[door] = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
}

void doors_open(void)
{
    struct sockaddr_in names = {.sin_family = AF_INET, .sin_port = htons(53)};
    if (open_door(DOOR_DNS, AF_INET, SOCK_DGRAM, 0) < 0 ||
        enable(doors[DOOR_DNS], IPPROTO_IP, IP_PKTINFO) < 0 ||
        bind(doors[DOOR_DNS], (struct sockaddr *)&names, sizeof names) < 0)
        die("listen on", "port 53");
    struct sockaddr_un tools = {AF_UNIX, "/run/portfire/tools.sock"};
    if ((mkdir("/run/portfire", 0755) < 0 && errno != EEXIST) ||
        open_door(DOOR_TOOLS, AF_UNIX, SOCK_STREAM, 0) < 0 ||
        bind(doors[DOOR_TOOLS], (struct sockaddr *)&tools, sizeof tools) < 0 ||
        chmod(tools.sun_path, 0666) < 0 || listen(doors[DOOR_TOOLS], SOMAXCONN) < 0)
        die("listen on", tools.sun_path);
    if (!is_contained())
        steer_prepare();
}

/* Sees the headers of datagrams that try to leave. The kernel refuses them itself. */
static int watch_udp(void)
{
    static struct sock_filter leaving[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 16), /* the destination's first byte */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 127, 4, 0),
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2), /* its port */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 53, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, 68),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {COUNT(leaving), leaving};
    if (open_door(DOOR_UDP, AF_INET, SOCK_RAW, IPPROTO_UDP) < 0)
        return -1;
    return setsockopt(doors[DOOR_UDP], SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

static void open_ports(struct stream *stream, struct reader *request)
{
    int events = ports_listen(request);
    if (events < 0 || (doors[DOOR_TCP] < 0 && (steer_home() < 0 || (kernel != GVISOR && watch_udp() < 0)))) {
        stream_fail(stream, errno, "listen for connections");
        return;
    }
    doors[DOOR_TCP] = events;
    stream_succeed(stream, NULL, 0);
}

void doors_open_network(struct stream *stream, struct reader *request)
{
    if (is_contained()) {
        open_ports(stream, request);
        return;
    }
    /* Where no program looks. Bound to a mapped address, it still takes both families. */
    struct sockaddr_in6 address = {.sin6_family = AF_INET6,
                                   .sin6_port = htons(1),
                                   .sin6_addr.s6_addr = {[10] = 0xff, 0xff, 127, 255, 0, 1}};
    if (doors[DOOR_TCP] < 0 &&
        (open_door(DOOR_TCP, AF_INET6, SOCK_STREAM, 0) < 0 ||
         enable(doors[DOOR_TCP], SOL_SOCKET, SO_REUSEADDR) < 0 ||
         enable(doors[DOOR_TCP], IPPROTO_TCP, TCP_NODELAY) < 0 ||
         bind(doors[DOOR_TCP], (struct sockaddr *)&address, sizeof address) < 0 ||
         listen(doors[DOOR_TCP], SOMAXCONN) < 0 || watch_udp() < 0)) {
        stream_fail(stream, errno, "listen for connections");
    } else if (steer_to(doors[DOOR_TCP], request) < 0) {
        stream_fail(stream, errno, "steer connections");
    } else {
        stream_succeed(stream, NULL, 0);
    }
}

static struct stream *knock(enum door door, const struct sockaddr_in6 *to, const uint8_t *data,
                            size_t length)
{
    uint8_t payload[KNOCK_BYTES + MAX_QUERY];
    memcpy(put_u32(payload, door), &to->sin6_addr, 16);
    put_u32(payload + 20, ntohs(to->sin6_port));
    if (length > 0)
        memcpy(payload + KNOCK_BYTES, data, length);
    return stream_open(payload, KNOCK_BYTES + length);
}

static void reset(int *fd)
{
    setsockopt(*fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close_fd(fd);
}

static void hang_up(struct stream *stream)
{
    struct connection *connection = stream->owner;
    if (connection->finished)
        close_fd(&connection->fd);
    else
        reset(&connection->fd);
    connection->stream = NULL;
}

static void pass_on_ends(struct stream *stream)
{
    struct connection *connection = stream->owner;
    if (connection->sink < 0 && !connection->shut) {
        connection->shut = true;
        shutdown(connection->fd, SHUT_WR);
    }
    if (connection->source < 0 && !connection->ended) {
        connection->ended = true;
        stream_end(stream);
    }
    if (connection->shut && connection->ended) {
        connection->finished = true;
        stream_succeed(stream, NULL, 0);
    }
}

/* A program that is still sending would lose its answer to a reset, so what it sends is dropped. */
static bool linger(struct stream *stream, struct reader *last_word)
{
    stream->host_ended = true;
    stream->allowance = 0;
    return last_word->left > 0;
}

static struct connection *find_room(void)
{
    for (size_t i = 0; i < MAX_CONNECTIONS; i++)
        if (!connections[i].stream)
            return &connections[i];
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        if (connections[i].shut && connections[i].stream->host_left) {
            connections[i].finished = true;
            stream_succeed(connections[i].stream, NULL, 0);
            return &connections[i];
        }
    }
    return NULL;
}

static void take_connection(enum door door)
{
    struct sockaddr_in6 to = {0};
    int fd = door == DOOR_TCP && is_contained() ? ports_accept()
                                                : accept4(doors[door], NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return;
    if (door == DOOR_TCP)
        getsockname(fd, (struct sockaddr *)&to, &(socklen_t){sizeof to});
    struct connection *connection = find_room();
    struct stream *stream = connection ? knock(door, &to, NULL, 0) : NULL;
    if (!stream) {
        reset(&fd);
        return;
    }
    *connection = (struct connection){.stream = stream, .fd = fd, .sink = fd, .source = fd};
    stream->sink = &connection->sink;
    stream->source = &connection->source;
    stream->shares_descriptor = true;
    stream->owner = connection;
    stream->on_progress = pass_on_ends;
    stream->on_close = linger;
    stream->on_gone = hang_up;
}

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(struct in_pktinfo))];
};

/* From the address that was asked, or the asker would not take it. */
static bool reply(struct stream *stream, struct reader *answer)
{
    struct datagram *datagram = stream->owner;
    struct in_pktinfo from = {.ipi_spec_dst = datagram->receiver};
    union control control = {.header = {CMSG_LEN(sizeof from), IPPROTO_IP, IP_PKTINFO}};
    memcpy(control.room + CMSG_LEN(0), &from, sizeof from);
    struct iovec data = {answer->next, answer->left};
    struct msghdr message = {&datagram->sender, sizeof datagram->sender, &data, 1,
                             &control,          sizeof control,          0};
    if (answer->left > 0)
        sendmsg(doors[DOOR_DNS], &message, 0);
    return false;
}

static void forget(struct stream *stream)
{
    ((struct datagram *)stream->owner)->waiting = false;
}

static struct datagram *free_datagram(void)
{
    for (size_t i = 0; i < MAX_DATAGRAMS; i++)
        if (!datagrams[i].waiting)
            return &datagrams[i];
    return NULL;
}

static void take_datagram(enum door door)
{
    struct datagram *datagram = free_datagram();
    if (!datagram)
        return;
    uint8_t bytes[MAX_QUERY] = {0};
    union control control = {0};
    struct iovec data = {bytes, sizeof bytes};
    struct msghdr message = {&datagram->sender, sizeof datagram->sender, &data, 1,
                             &control,          sizeof control,          0};
    ssize_t got = recvmsg(doors[door], &message, 0);
    if (got < 0)
        return;
    struct in_pktinfo asked;
    memcpy(&asked, control.room + CMSG_LEN(0), sizeof asked);
    datagram->receiver = asked.ipi_addr;
    struct sockaddr_in6 to = {.sin6_addr.s6_addr = {[10] = 0xff, 0xff}};
    if (door == DOOR_UDP) {
        memcpy(&to.sin6_addr.s6_addr[12], bytes + 16, 4);
        memcpy(&to.sin6_port, bytes + 4 * (bytes[0] & 15) + 2, 2);
    }
    struct stream *stream = knock(door, &to, bytes, door == DOOR_DNS ? (size_t)got : 0);
    if (stream) {
        datagram->waiting = true;
        stream->owner = datagram;
        stream->on_close = reply;
        stream->on_gone = forget;
    }
}

void doors_watch(struct pollfd fds[DOORS])
{
    for (int door = 0; door < DOORS; door++) {
        bool has_room = door < DOOR_DNS || free_datagram();
        fds[door] = (struct pollfd){.fd = has_room ? doors[door] : -1, .events = POLLIN};
    }
}

void doors_answer(const struct pollfd fds[DOORS])
{
    for (int door = 0; door < DOORS; door++)
        if (fds[door].revents)
            (door < DOOR_DNS ? take_connection : take_datagram)(door);
}
