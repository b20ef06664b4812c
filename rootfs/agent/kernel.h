/* Whose kernel the agent runs on. In a VM it is ours. Under an OCI runtime much is lent or missing. */
#pragma once

#include <stdbool.h>

enum kernel { OWN_KERNEL, HOST_KERNEL, GVISOR };

extern enum kernel kernel;

static inline bool is_contained(void)
{
    return kernel != OWN_KERNEL;
}
