/* What a new version of a reflex is called. Pure. */
#pragma once
#include "base/bytes.h"

/* "v1.2.0" and "1.2.0" are the same label. */
bytes_t version_canonical(bytes_t label);

/* The label for new content, given the one that it declares (or none) and those that the name has
 * used. The caller frees it. */
char *version_next(bytes_t declared, const bytes_t *used, size_t used_count);

/* The label that a version takes when it is promoted. It keeps `label` if its file declares one
 * that no promoted version has. Or else it is 1.0.0, or the minor version after the highest that
 * has been promoted, passing over those in `used`. The caller frees it. */
char *version_promoted(bytes_t label, bytes_t declared, const bytes_t *promoted,
                       size_t promoted_count, const bytes_t *used, size_t used_count);
