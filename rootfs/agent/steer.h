/*
 * A guest has no network card. To give it a way out, every address is made local, and a BPF program
 * hands each new TCP connection to one listener. Nothing here is a guard: the host decides.
 */
#pragma once

#include "wire.h"

/* Attaches the program, which does nothing until there is a listener. Loading is slow, so it is
 * done at boot. A kernel that refuses only makes steer_to fail. */
void steer_prepare(void);

/* Only makes every address local. Returns 0, or -1 with errno set. */
int steer_home(void);

/* The request lists the ports of the loopback that lead out too. Returns 0, or -1 with errno set. */
int steer_to(int listener, struct reader *request);
