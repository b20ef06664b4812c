/* From the initramfs to an ordinary Linux on the template's read-only root. */
#pragma once

/* Dies at the first step that fails. */
void boot(void);
