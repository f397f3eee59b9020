/* Makes the .git that goes with a tree: the commit, its ancestors, their tags, the current branch's
 * name and the index. It is made anew in a scratch repository, so nothing else of the user's .git
 * can travel. It has no contents of files but those that the tree lacks, since the cell can take
 * the rest from the tree (worker/python/reflex_cell/repository/history.py).
 *
 * A thread does this while the tree's files are being read. sdk/reflex_fleet/_history.py does the
 * same for the Python client. */
#pragma once
#include "pack/place.h"
#include "pack/stream.h"

typedef struct history history_t;

/* `is_on_disk` says that the tree is the working tree, and not a checkout of `revision`. Returns
 * NULL unless the place is the top of a repository. */
history_t *history_start(const place_t *place, const char *revision, bool is_on_disk,
                         const cache_t *cache);
void history_destroy(history_t **self_p);

/* Waits for the thread, and adds the .git. If that could not be made, or would take the stream past
 * its limit, a note says so and the tree goes without. `self` may be NULL. */
int history_add(history_t *self, stream_t *stream, fault_t *fault);
