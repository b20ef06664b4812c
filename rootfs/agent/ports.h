/*
 * In place of steering, where the agent may load no BPF: a listener on each port that the host
 * names, for every address. A connection to any other port is refused where it starts.
 */
#pragma once

#include "wire.h"

/* Returns a descriptor that is readable while a connection waits, or -1 with errno set. */
int ports_listen(struct reader *request);

/* A waiting connection, or -1. */
int ports_accept(void);
