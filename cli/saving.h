/* Saves a run's files in a folder of the user's, for `reflex result --files`. The run chose their
 * names, so they replace nothing that is there, and no symbolic link below the folder is
 * followed. */
#pragma once
#include "base/payload.h"

/* Writes the files of the tree `manifest` below `folder`, or below its subfolder `inside` if that
 * is not NULL. A file that is there with the same content is left. If anything else is in the way,
 * it writes none and returns -EEXIST. */
int saving_write_tree(bytes_t manifest, const chunk_store_t *store, const char *folder,
                      const char *inside, fault_t *fault);
