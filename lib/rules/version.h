/* What a new version of a reflex is called. Pure. */
#pragma once
#include "base/bytes.h"

/* "v1.2.0" and "1.2.0" are the same label. */
bytes_t version_canonical(bytes_t label);

/* The label for new content, given the one that it declares (or none) and those that the name has
 * used. The caller frees it. */
char *version_next(bytes_t declared, const bytes_t *used, size_t used_count);
