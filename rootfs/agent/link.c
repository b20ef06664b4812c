#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

#include "guard.h"
#include "kernel.h"
#include "stream.h"
#include "util.h"

static int listener = -1;
static int connection = -1;

/* A serial port with nobody at its far end polls as hung up for ever, so it is set aside. */
static bool serial_idle;

/* Until a hello, input is the remains of some earlier conversation, and is skipped. */
static bool greeted;

/* The host has sent its hello and no frame since. */
static bool only_greeted;

static uint8_t input[HEADER_BYTES + MAX_OPEN];
static size_t input_length;
static uint8_t output[4 * WINDOW];
static size_t output_length;

static void listen_on_vsock(void)
{
    struct sockaddr_vm address = {
        .svm_family = AF_VSOCK, .svm_cid = VMADDR_CID_ANY, .svm_port = VSOCK_PORT};
    listener = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 4) < 0)
        die("listen on", "vsock");
}

void link_listen(int socket)
{
    listener = socket;
}

void link_open(void)
{
    if (access("/sys/bus/virtio/drivers/virtio_console/virtio0", F_OK) < 0 &&
        access("/sys/bus/virtio/drivers/virtio_console/virtio1", F_OK) < 0) {
        listen_on_vsock();
        return;
    }
    /* The port is announced a moment after its device. */
    static const char *const ports[] = {"/dev/vport0p1", "/dev/vport1p1"};
    for (size_t attempt = 0; connection < 0; attempt++) {
        connection = open(ports[attempt % 2], O_RDWR | O_CLOEXEC | O_NONBLOCK);
        if (connection < 0 && attempt == 10000)
            die("open", "the virtio-serial port");
        usleep(1000);
    }
    if (fcntl(connection, F_SETOWN, getpid()) < 0 ||
        fcntl(connection, F_SETFL, O_NONBLOCK | O_ASYNC) < 0)
        die("watch", "the virtio-serial port");
}

static void forget_conversation(void)
{
    greeted = only_greeted = false;
    output_length = 0;
    streams_reset();
}

static void hang_up(void)
{
    /*
     * A serial port learns of a connection apart from its bytes, and may learn later. So a hang-up
     * that follows a hello can be the last host's, and must not cost this one its answer.
     */
    if (listener >= 0 || !only_greeted)
        forget_conversation();
    input_length = 0;
    if (listener >= 0)
        close_fd(&connection);
    else
        serial_idle = true;
}

void link_changed(void)
{
    serial_idle = false;
}

static void accept_host(void)
{
    struct sockaddr_vm peer = {0};
    socklen_t length = sizeof peer;
    int fd = accept4(listener, (struct sockaddr *)&peer, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return;
    if (!is_contained() && peer.svm_cid != VMADDR_CID_HOST) {
        close(fd);
        return;
    }
    hang_up();
    connection = fd;
}

static void greet(const uint8_t *nonce)
{
    uint8_t hello[HELLO_BYTES];
    uint32_t capabilities = (1u << OP_COUNT) - 2; /* bit N: operation N */
    if (is_contained())
        capabilities |= 1; /* it listens by port */
    if (unguarded || unwatched)
        capabilities &= ~(1u << OP_OBSERVE);
    memcpy(hello, nonce, NONCE_BYTES);
    put_u32(put_u32(hello + NONCE_BYTES, PROTOCOL_VERSION), capabilities);
    forget_conversation();
    greeted = only_greeted = true;
    link_send(FRAME_HELLO, HELLO_STREAM, hello, sizeof hello);
}

/* A serial port can't be hung up, and there the host must say hello again. */
static void give_up(const char *reason)
{
    if (getpid() == 1 && greeted)
        dprintf(STDERR_FILENO, "portfire-agent: the host %s\n", reason);
    greeted = false;
    if (listener >= 0)
        shutdown(connection, SHUT_RDWR);
}

static void dispatch_input(void)
{
    size_t at = 0;
    while (input_length - at >= HEADER_BYTES) {
        uint8_t *frame = input + at;
        uint32_t length = get_u32(frame), stream = get_u32(frame + 4);
        bool hello = frame[8] == FRAME_HELLO && stream == HELLO_STREAM && length == HELLO_BYTES;
        if (greeted && length > MAX_OPEN) {
            give_up("sent a frame that is too long");
            forget_conversation();
        }
        if (!greeted && !hello) {
            at++;
            continue;
        }
        if (input_length - at < HEADER_BYTES + (size_t)length)
            break;
        struct reader payload = {.next = frame + HEADER_BYTES, .left = length};
        only_greeted = false;
        if (hello) {
            greet(payload.next);
        } else if (!streams_receive(frame[8], stream, &payload)) {
            give_up("broke a rule of a stream");
            forget_conversation();
        }
        at += HEADER_BYTES + (size_t)length;
    }
    input_length -= at;
    memmove(input, input + at, input_length);
}

void link_watch(struct pollfd fds[LINK_POLL_FDS])
{
    fds[0] = (struct pollfd){.fd = listener, .events = POLLIN};
    fds[1] = (struct pollfd){.fd = serial_idle ? -1 : connection,
                             .events = output_length > 0 ? POLLIN | POLLOUT : POLLIN};
}

void link_receive(const struct pollfd fds[LINK_POLL_FDS])
{
    if (fds[0].revents) {
        accept_host();
    } else if (fds[1].revents & ~POLLOUT) {
        ssize_t got = read(connection, input + input_length, sizeof input - input_length);
        if (got > 0) {
            input_length += (size_t)got;
            dispatch_input();
        } else if (got == 0 || errno != EAGAIN) {
            hang_up();
        }
    }
}

bool link_has_room(void)
{
    return output_length < WINDOW;
}

bool link_is_up(void)
{
    return greeted && !serial_idle;
}

void link_send(enum frame_type type, uint32_t stream, const void *payload, size_t length)
{
    if (HEADER_BYTES + length > sizeof output - output_length)
        give_up("keeps asking and does not read");
    if (!greeted)
        return;
    uint8_t *at = put_u32(put_u32(output + output_length, (uint32_t)length), stream);
    *at++ = (uint8_t)type;
    if (length > 0)
        memcpy(at, payload, length);
    output_length += HEADER_BYTES + length;
}

void link_flush(void)
{
    size_t sent = 0;
    while (sent < output_length) {
        ssize_t written = write(connection, output + sent, output_length - sent);
        if (written <= 0)
            break; /* a broken connection shows on the next read */
        sent += (size_t)written;
    }
    output_length -= sent;
    memmove(output, output + sent, output_length);
}
