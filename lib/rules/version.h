/* Chooses the label, such as "0.1.3", of a new or newly promoted version of a reflex. These
 * functions are pure: the caller reads the labels in use from the database and passes them in. */
#pragma once
#include "base/bytes.h"

/* Drops the "v" of a label such as "v1.2.0", which is the same label as "1.2.0". */
bytes_t version_canonical(bytes_t label);

/* Returns the label for new content, which the caller frees. It is the label that the file
 * declares, or else the next of 0.1.0, 0.1.1 and so on. A declared label that is already in `used`
 * gets a suffix: +2, +3 and so on. */
char *version_next(bytes_t declared, const bytes_t *used, size_t used_count);

/* Returns the label that a version takes when it is promoted, which the caller frees. The version
 * keeps `label` if its file declares a label that no promoted version has. Otherwise it gets 1.0.0
 * if it is the first, or the minor version after the highest promoted one. Labels in `used` are
 * skipped. */
char *version_promoted(bytes_t label, bytes_t declared, const bytes_t *promoted,
                       size_t promoted_count, const bytes_t *used, size_t used_count);
