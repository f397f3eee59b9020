/* Finds the subject of a patch that `git format-patch` wrote, which `patch submit` takes as the
 * default for the commit's message. The git program reads the mail's headers. */
#pragma once
#include "base/bytes.h"

/* Returns NULL for any other patch, for a series of several, and if git cannot tell. The caller
 * frees the result. */
char *subject_of_patch(bytes_t patch);
