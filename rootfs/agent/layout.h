/* What the host has written into a template that it built, for the agent to read at boot. */
#pragma once

#include <stdbool.h>

/* From under the template's root, before /dev hides it. The shipped template has none. */
void layout_read(const char *path);

bool layout_is_given(void);

/* The directories with content of the image's that a program may write to, up to a NULL. */
const char *const *layout_directories(void);
