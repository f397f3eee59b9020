/* Saves a run's files in a folder of the user's, for `reflex result --files` and `reflex ci
 * --artifacts`. The run chose their names, so they replace nothing of the user's, and no symbolic
 * link below the folder is followed. */
#pragma once
#include "base/payload.h"

/* Writes the files of the tree `manifest` below `folder`, or below its subfolder `inside` if that
 * is not NULL. A file that is there with the same content is left. If anything else is in the way,
 * it writes none and returns -EEXIST. */
int saving_write_tree(bytes_t manifest, const chunk_store_t *store, const char *folder,
                      const char *inside, fault_t *fault);
/* Does the same, except that it replaces a file which an earlier call saved and nobody has changed.
 * It knows such a file by an extended attribute, so without those it replaces none. */
int saving_update_tree(bytes_t manifest, const chunk_store_t *store, const char *folder,
                       fault_t *fault);
