/*
 * What a jail can see: its working directory, which becomes its root. With namespaces that is bind
 * mounts on a tmpfs. Without, it is links to descriptors.
 */
#pragma once

#include "helper.h"

enum { SEALED_FD = 3 };

/* All that is offered from here on is also allowed by this Landlock ruleset. */
void view_restrict(int ruleset);

int open_as_caller(int directory, const char *path, int flags, mode_t type);
void make_parents(const char *path);
void bind_mount(int fd, const char *target, unsigned long flags);

/* The jail's own files by their names, `io`, and descriptors 0 to 3. */
void offer_files(const struct jail *jail);

/* At the same path, if the host has it. */
void offer_from_host(const char *path, bool writable);

/* The host's programs and libraries. */
void offer_system(void);

void enter_view(void);
_Noreturn void execute(const char *program, char *const arguments[]);
