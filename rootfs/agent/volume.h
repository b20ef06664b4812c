/* Errands on volumes: ext4 in dm-crypt, on drives that the host names. */
#pragma once

#include "wire.h"

int volume_mount(struct reader *request);

/* Writes out all that is cached, and empties the journal, which readers cannot replay. */
int volume_settle(struct reader *request);
