#include "steer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/rtnetlink.h>

#include "bpf.h"
#include "kernel.h"
#include "util.h"

enum { PORTS = 65536, LOOPBACK_V4 = 1, LOOPBACK_V6 = 2 };

static int listeners = -1, ports = -1, attachment = -1, boot_error;

static int new_map(uint32_t type, uint32_t value_bytes)
{
    return bpf_new_map(type, sizeof(uint32_t), value_bytes, 1, 0);
}

static int fill_map(int map, const void *value)
{
    return bpf_entry(BPF_MAP_UPDATE_ELEM, map, &(uint32_t){0}, value);
}

#define FIELD(to, name) LOAD(W, to, R6, offsetof(struct bpf_sk_lookup, name))
#define WHEN(test, left, value, label) emit_jump(BPF_JMP32 | BPF_##test | BPF_K, left, 0, value, label)

enum label { SIX, LOOPBACK, STEER, PASS };

/* The key, zero, is on the stack. */
static void look_up(int map)
{
    emit_map(R1, BPF_PSEUDO_MAP_FD, map);
    COPY(R2, FRAME);
    APPLY(ADD, R2, -4);
    CALL(map_lookup_elem);
    IF(JEQ, R0, 0, PASS);
}

static int load_program(void)
{
    COPY(R6, R1);
    PUT(W, FRAME, -4, 0);
    FIELD(R2, protocol);
    WHEN(JNE, R2, IPPROTO_TCP, PASS);
    FIELD(R2, family);
    WHEN(JNE, R2, AF_INET, SIX);
    SET(R7, LOOPBACK_V4);
    FIELD(R2, local_ip4);
    emit(BPF_ALU | BPF_END | BPF_TO_BE, R2, 0, 0, 32);
    APPLY(RSH, R2, 24);
    WHEN(JEQ, R2, 127, LOOPBACK);
    IF(JA, 0, 0, STEER);
    land(SIX);
    SET(R7, LOOPBACK_V6);
    for (size_t word = 0; word < 4; word++) {
        LOAD(W, R2, R6, offsetof(struct bpf_sk_lookup, local_ip6) + 4 * word);
        WHEN(JNE, R2, (int)htonl(word == 3), STEER);
    }
    land(LOOPBACK);
    look_up(ports);
    FIELD(R2, local_port);
    APPLY(AND, R2, PORTS - 1);
    COMBINE(ADD, R0, R2);
    LOAD(B, R2, R0, 0);
    COMBINE(AND, R2, R7);
    WHEN(JEQ, R2, 0, PASS);
    land(STEER);
    look_up(listeners);
    COPY(R7, R0);
    COPY(R1, R6);
    COPY(R2, R7);
    SET(R3, 0);
    CALL(sk_assign);
    COPY(R1, R7);
    CALL(sk_release);
    land(PASS);
    return bpf_load(BPF_PROG_TYPE_SK_LOOKUP, BPF_SK_LOOKUP, 0, SK_PASS);
}

static int attach(void)
{
    if ((listeners = new_map(BPF_MAP_TYPE_SOCKMAP, sizeof(uint64_t))) < 0 ||
        (ports = new_map(BPF_MAP_TYPE_ARRAY, PORTS)) < 0)
        return -1;
    AUTO_CLOSE int program = load_program();
    if (program < 0)
        return -1;
    AUTO_CLOSE int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    union bpf_attr link;
    memset(&link, 0, sizeof link);
    link.link_create.prog_fd = (uint32_t)program;
    link.link_create.target_fd = (uint32_t)network;
    link.link_create.attach_type = BPF_SK_LOOKUP;
    return network < 0 ? -1 : bpf(BPF_LINK_CREATE, &link);
}

void steer_prepare(void)
{
    attachment = attach();
    boot_error = errno;
}

static int ask_kernel(const struct nlmsghdr *request)
{
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } reply;
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0 || write_all(fd, request, request->nlmsg_len) < 0 ||
        read(fd, &reply, sizeof reply) < (ssize_t)sizeof reply)
        return -1;
    errno = -reply.outcome.error;
    return errno ? -1 : 0;
}

static int make_everything_local(unsigned char family)
{
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr device_name;
        uint32_t device;
        struct rtattr source_name;
        uint32_t source;
    } request = {
        {sizeof request - (family == AF_INET ? 0 : RTA_LENGTH(4)), RTM_NEWROUTE,
         NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE, 0, 0},
        {.rtm_family = family,
         .rtm_table = RT_TABLE_LOCAL,
         .rtm_protocol = RTPROT_BOOT,
         .rtm_scope = RT_SCOPE_HOST,
         .rtm_type = RTN_LOCAL},
        {RTA_LENGTH(4), RTA_OIF},
        1,
        {RTA_LENGTH(4), RTA_PREFSRC},
        htonl(INADDR_LOOPBACK),
    };
    return ask_kernel(&request.header);
}

/* gVisor has no local routes, but its loopback answers for the whole network of each address. */
static int claim_half(uint32_t address)
{
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg network;
        struct rtattr name;
        uint32_t address;
    } request = {
        {sizeof request, RTM_NEWADDR, NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE, 0, 0},
        {.ifa_family = AF_INET, .ifa_prefixlen = 1, .ifa_index = 1},
        {RTA_LENGTH(4), IFA_LOCAL},
        htonl(address),
    };
    return ask_kernel(&request.header);
}

/* With 127.0.0.1 alone, AI_ADDRCONFIG takes the machine to have no IPv4. */
static int add_second_address(void)
{
    struct ifreq request = {.ifr_name = "lo:1"};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    memcpy(&request.ifr_addr, &address, sizeof address);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd < 0 ? -1 : ioctl(fd, SIOCSIFADDR, &request);
}

int steer_home(void)
{
    if (kernel == GVISOR) /* 0.0.0.1 and 240.0.0.1, which are nobody's */
        return claim_half(1) < 0 ? -1 : claim_half(0xf0000001);
    return add_second_address() < 0 || make_everything_local(AF_INET) < 0 ? -1 : make_everything_local(AF_INET6);
}

static int choose_loopback_ports(struct reader *request)
{
    static uint8_t chosen[PORTS];
    static bool any_before;
    if (request->left == 0 && !any_before)
        return 0;
    any_before = true;
    memset(chosen, 0, sizeof chosen);
    while (request->left > 0) {
        uint32_t families = take_u32(request), first = take_u32(request), last = take_u32(request);
        if (request->bad || last >= PORTS) {
            errno = EINVAL;
            return -1;
        }
        for (uint32_t port = first; port <= last; port++)
            chosen[port] |= (uint8_t)families;
    }
    return fill_map(ports, chosen);
}

int steer_to(int listener, struct reader *request)
{
    uint64_t descriptor = (uint64_t)listener;
    if (attachment < 0) {
        errno = boot_error;
        return -1;
    }
    if (choose_loopback_ports(request) < 0)
        return -1;
    static bool steering; /* a sandbox is asked again whenever its rules change */
    steering = steering || (fill_map(listeners, &descriptor) == 0 && steer_home() == 0);
    return steering ? 0 : -1;
}
