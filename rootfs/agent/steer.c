#include "steer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/bpf.h>
#include <linux/rtnetlink.h>

#include "util.h"

enum { PORTS = 65536, LOOPBACK_V4 = 1, LOOPBACK_V6 = 2 };

static int listeners = -1, ports = -1, attachment = -1, boot_error;

static int bpf(int command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
}

static int new_map(uint32_t type, uint32_t value_bytes)
{
    union bpf_attr map;
    memset(&map, 0, sizeof map);
    map.map_type = type;
    map.key_size = sizeof(uint32_t);
    map.value_size = value_bytes;
    map.max_entries = 1;
    return bpf(BPF_MAP_CREATE, &map);
}

static int fill_map(int map, const void *value)
{
    static const uint32_t key = 0;
    union bpf_attr entry;
    memset(&entry, 0, sizeof entry);
    entry.map_fd = (uint32_t)map;
    entry.key = (uintptr_t)&key;
    entry.value = (uintptr_t)value;
    return bpf(BPF_MAP_UPDATE_ELEM, &entry);
}

#define OP(code, to, from, offset, value) {code, to, from, offset, value}
#define SET(to, value) OP(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define COPY(to, from) OP(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define FIELD(to, name) OP(BPF_LDX | BPF_MEM | BPF_W, to, 6, offsetof(struct bpf_sk_lookup, name), 0)
#define JUMP(test, left, value, from, to) OP(BPF_JMP32 | test | BPF_K, left, 0, to - from - 1, value)
#define IF_NULL(from, to) OP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, to - from - 1, 0)
#define CALL(helper) OP(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
/* Five instructions. The key, zero, is on the stack. */
#define LOOK_UP(map) \
    OP(BPF_LD | BPF_DW | BPF_IMM, 1, BPF_PSEUDO_MAP_FD, 0, map), OP(0, 0, 0, 0, 0), COPY(2, 10), \
        OP(BPF_ALU64 | BPF_ADD | BPF_K, 2, 0, 0, -4), CALL(map_lookup_elem)

static int load_program(void)
{
    enum { SIX = 12, LOOPBACK = 21, STEER = 33, PASS = 46 };
    const struct bpf_insn program[] = {
        COPY(6, 1),
        OP(BPF_ST | BPF_MEM | BPF_W, 10, 0, -4, 0),
        FIELD(2, protocol),
        JUMP(BPF_JNE, 2, IPPROTO_TCP, 3, PASS),
        FIELD(2, family),
        JUMP(BPF_JNE, 2, AF_INET, 5, SIX),
        SET(7, LOOPBACK_V4),
        FIELD(2, local_ip4),
        OP(BPF_ALU | BPF_END | BPF_TO_BE, 2, 0, 0, 32),
        OP(BPF_ALU | BPF_RSH | BPF_K, 2, 0, 0, 24),
        JUMP(BPF_JEQ, 2, 127, 10, LOOPBACK),
        OP(BPF_JMP | BPF_JA, 0, 0, STEER - 12, 0),
        [SIX] = SET(7, LOOPBACK_V6),
        FIELD(2, local_ip6[0]),
        JUMP(BPF_JNE, 2, 0, 14, STEER),
        FIELD(2, local_ip6[1]),
        JUMP(BPF_JNE, 2, 0, 16, STEER),
        FIELD(2, local_ip6[2]),
        JUMP(BPF_JNE, 2, 0, 18, STEER),
        FIELD(2, local_ip6[3]),
        JUMP(BPF_JNE, 2, (int)htonl(1), 20, STEER),
        [LOOPBACK] = LOOK_UP(ports),
        IF_NULL(26, PASS),
        FIELD(2, local_port),
        OP(BPF_ALU64 | BPF_AND | BPF_K, 2, 0, 0, PORTS - 1),
        OP(BPF_ALU64 | BPF_ADD | BPF_X, 0, 2, 0, 0),
        OP(BPF_LDX | BPF_MEM | BPF_B, 2, 0, 0, 0),
        OP(BPF_ALU64 | BPF_AND | BPF_X, 2, 7, 0, 0),
        JUMP(BPF_JEQ, 2, 0, 32, PASS),
        [STEER] = LOOK_UP(listeners),
        IF_NULL(38, PASS),
        COPY(7, 0),
        COPY(1, 6),
        COPY(2, 7),
        SET(3, 0),
        CALL(sk_assign),
        COPY(1, 7),
        CALL(sk_release),
        [PASS] = SET(0, SK_PASS),
        OP(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
    };
    union bpf_attr load;
    memset(&load, 0, sizeof load);
    load.prog_type = BPF_PROG_TYPE_SK_LOOKUP;
    load.expected_attach_type = BPF_SK_LOOKUP;
    load.insns = (uintptr_t)program;
    load.insn_cnt = COUNT(program);
    load.license = (uintptr_t) "Apache-2.0";
    return bpf(BPF_PROG_LOAD, &load);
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
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } reply;
    AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (kernel < 0 || write_all(kernel, &request, request.header.nlmsg_len) < 0 ||
        read(kernel, &reply, sizeof reply) < (ssize_t)sizeof reply)
        return -1;
    errno = -reply.outcome.error;
    return errno ? -1 : 0;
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
    steering = steering || (fill_map(listeners, &descriptor) == 0 && add_second_address() == 0 &&
                            make_everything_local(AF_INET) == 0 && make_everything_local(AF_INET6) == 0);
    return steering ? 0 : -1;
}
