/*
 * Errands on files, by absolute paths. An entry is (name, link's target, mode, size, time, uid,
 * gid). A file's content follows its entry in pieces of (length, bytes), and ends with an empty one.
 */
#pragma once

#include "wire.h"

/* What is written takes a name like this for a moment, before it replaces the old file. */
#define TREE_TEMPORARY ".portfire-"

/* Out: the path's own entry, with an empty name, and those below it. */
int tree_send(struct reader *request);

/* In: (path, target, mode, time), and content. Each file appears whole or not at all. */
int tree_receive(struct reader *request);

int tree_move(struct reader *request);
int tree_remove(struct reader *request);
