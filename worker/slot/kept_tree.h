/* Finds a job's repository, unpacked, in the worker's disk cache, or else has a cell unpack it.
 *
 * A tree is kept whole, or as its changes to a whole one, which is then called its base. A base is
 * chosen by the chunks that the two tar streams share, and only the other chunks are fetched. The
 * slot never looks into a stream. The cell runs reflex_cell/repository/unpacking.py, and nothing of
 * the tree. Later cells have the result beneath their overlay, so they cannot change it. */
#pragma once
#include "worker/slot/cell_run.h"

/* Starts as {0}. */
typedef struct {
    disk_entry_t *whole, *changes; /* `changes` may be NULL. */
    char *unusable;                /* If there is no tree, this says why, for a person. */
} kept_tree_t;

/* Returns -EDQUOT if a limit stands in the way. That is no finding about the repository, which a
 * flow might keep for a day, so it is not `unusable`. */
int kept_tree_find(kept_tree_t *self, job_context_t *context, fault_t *fault);
void kept_tree_release(kept_tree_t *self);

/* Puts the tree into an overlay. */
void kept_tree_add_to(const kept_tree_t *self, overlay_t *overlay);
/* Tells a cell why it has no tree, if it has none. It is for the cell's `fill`. */
int kept_tree_explain(const kept_tree_t *self, const cell_run_t *run, fault_t *fault);
