/* Finds a job's layer in the worker's disk cache, or else builds it in a cell of its own. A layer
 * is what a repository's set-up wrote: its tools, its packages and its generated files.
 *
 * The set-up runs the repository's code, so a layer is found only within the scope that made it.
 * The cell gets the tree and the proxy, and none of the job's variables, secrets or grants. */
#pragma once
#include "worker/slot/kept_tree.h"
#include "worker/slot/setup_field.h"

/* Starts as {0}. */
typedef struct {
    disk_entry_t *entry; /* NULL if the set-up failed. */
    json_t *report;      /* the output of a job of kind `setup` */
    control_t ended;     /* of the set-up's cell, if there was one */
} layer_t;

/* Returns whether the layer is there already. */
bool layer_find(layer_t *self, const job_context_t *context, const setup_field_t *field);
/* Builds the layer, or waits for the slot that is building it. A set-up that fails is no fault, but
 * a report. Its warnings are added to `job_report`. */
int layer_build(layer_t *self, job_context_t *context, const setup_field_t *field,
                const kept_tree_t *tree, report_t *job_report, fault_t *fault);
void layer_release(layer_t *self);

/* Returns why the set-up failed, or NULL. */
const char *layer_failure(const layer_t *self);
/* Appends NAME==VERSION of each tool and package, as far as a job's record has room. */
void layer_add_runtime(const layer_t *self, buffer_t *pinned);
