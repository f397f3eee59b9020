/* Writes a folder to the tar stream as it is on disk. It serves the `working` mode of reflex-pack,
 * and the `base` mode for a folder that has no commit. */
#pragma once
#include "pack/place.h"
#include "pack/stream.h"

/* Every file that git tracks is sent. Of the other files, this leaves out those that git ignores,
 * caches, virtual environments, and the real paths in `excluded`, which ends with NULL. With
 * `for_building` the stream also has the empty folders, and the order in which the files were
 * written, which tells make what is stale. */
int folder_export(const place_t *place, char **excluded, bool for_building, stream_t *stream,
                  fault_t *fault);
