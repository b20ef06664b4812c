/* Where programs knock to reach the host. Each connection or datagram becomes a stream. */
#pragma once

#include "stream.h"

enum door { DOOR_TCP, DOOR_TOOLS, DOOR_DNS, DOOR_UDP, DOORS };

/* Opens the doors for names and tools. The other two wait for doors_open_network. */
void doors_open(void);
void doors_open_network(struct stream *stream, struct reader *request);

void doors_watch(struct pollfd fds[DOORS]);
void doors_answer(const struct pollfd fds[DOORS]);
