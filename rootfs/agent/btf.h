/* The kernel's description of its own types and functions. */
#pragma once

#include <stdint.h>

/* Returns 0, or -1 with errno set. */
int btf_open(void);

/* `kind` is a BTF_KIND. */
uint32_t btf_id(unsigned kind, const char *name);

/* In bytes. */
int btf_offset(const char *structure, const char *member);

/* Returns -1 if anything that was asked for was not there. */
int btf_close(void);
