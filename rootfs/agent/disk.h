/* A writable guest's root: an overlay on the template, with its changes on the scratch disk. */
#pragma once

#include "wire.h"

#define DISK_PRIVATE "/dev/.disk"
#define DISK_UPPER DISK_PRIVATE "/mount/upper"

/* A journal is replayed, but no inode table is zeroed: the host's file would fill with them. */
#define DISK_OPTIONS "noinit_itable"

/* Before the switch of roots. Returns where the overlay is, or dies. */
const char *disk_mount(const char *template);

/* After it. */
void disk_furnish(void);

/* Gives the user the directories that the base template leaves to root, or dies. */
void disk_hand_over(void);

/* Grows the ext4 that is mounted there with those flags, unless it has that size. */
int grow_file_system(const char *path, unsigned long flags, uint64_t bytes);

/* Errands. */
int disk_grow(struct reader *request);
int disk_flush(struct reader *request);
