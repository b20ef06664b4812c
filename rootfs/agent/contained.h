/* The agent's start under an OCI runtime, which has laid out the root, /proc and /dev already. */
#pragma once

/* What the bundle lends. Only root may enter it. */
#define LENT "/.portfire"

/* Returns the socket on which the host will call, or dies. */
int contained_boot(void);

/* Lets go of the log, which is a file of the host's that a guest's root could find and fill. */
void contained_ready(void);
