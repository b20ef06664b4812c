/* The one connection to the host: vsock, a serial port or a Unix socket, cut into frames. It never blocks. */
#pragma once

#include <poll.h>

#include "wire.h"

enum { LINK_POLL_FDS = 2 };

/* Dies when the VM has neither device. */
void link_open(void);

/* In its place, with a Unix socket. */
void link_listen(int socket);

void link_watch(struct pollfd fds[LINK_POLL_FDS]);

/* Takes a new connection, and hands each whole frame to streams_receive. */
void link_receive(const struct pollfd fds[LINK_POLL_FDS]);

/* SIGIO: the serial port's far end came or went. */
void link_changed(void);

/* Whether data may be sent. Room for every stream's control frames is kept beyond that. */
bool link_has_room(void);

/* Whether a host has said hello, and is still there. */
bool link_is_up(void);

void link_send(enum frame_type type, uint32_t stream, const void *payload, size_t length);
void link_flush(void);
