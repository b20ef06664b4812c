/* An errand that sends all that has been written over the template, for the host to make a layer of. */
#pragma once

#include "wire.h"

int changes_send(struct reader *request);
