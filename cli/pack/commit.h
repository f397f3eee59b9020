/* Writes a folder to the tar stream as a checkout of a revision would have it, with its submodules.
 * It serves the `base` mode of reflex-pack. */
#pragma once
#include "pack/place.h"
#include "pack/stream.h"

/* Adds the files of the revision that `place` was opened at. `revision` is its name, for faults. */
int commit_export(const place_t *place, const char *revision, stream_t *stream, fault_t *fault);
