/* From the initramfs to an ordinary Linux on the template's read-only root. */
#pragma once

#include <stdbool.h>

/* They die at the first step that fails. */
void boot(void);
void mount_run(bool writable);
