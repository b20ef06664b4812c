/* Small files that the host gives a run, such as the certificates to trust. */
#pragma once

#include "stream.h"

/* Writes a file in /run. If another is named, it begins as a copy of that, and then hides it. */
void shadow_file(struct stream *stream, struct reader *request);
