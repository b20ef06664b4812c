/* Small things that every part of the agent uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Ends the agent, and so the VM. For boot only: afterwards a failure fails its request. */
_Noreturn void die(const char *what, const char *object);

/* Closes *fd if it is open and marks it closed, leaving errno alone. */
void close_fd(int *fd);
#define AUTO_CLOSE __attribute__((cleanup(close_fd)))

/* Then become_user keeps root's capabilities until an exec, and sets no no_new_privs. */
extern bool users_may_rise;

/* These return 0, or -1 with errno set. */
int write_all(int fd, const void *data, size_t length);
int write_text(int directory, const char *path, const char *text);
int write_number(int directory, const char *path, uint64_t value);
int become_user(uint32_t uid, uint32_t gid);

/* Under gVisor a pipe or a terminal stays its maker's, so the agent makes those as their user. */
int make_as(uint32_t uid);

int make_parents(char *path);

/* The number after `key` in a small file, or the file's first when `key` is empty. Else zero. */
uint64_t read_number(int directory, const char *path, const char *key);

/* For a device that is announced a moment after its driver is loaded. */
void await_path(const char *path);

uint64_t monotonic_us(void);

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}
