/* Gathers what lies beneath the overlay of a job in a repository: its tree, its build caches and
 * its layer. They stay in the worker's disk cache until the workspace is released. attempt.c calls
 * these functions in their order here. */
#pragma once
#include "worker/slot/layer.h"

/* Starts as {0}. */
typedef struct {
    setup_field_t field;
    kept_tree_t tree;
    layer_t layer;
    disk_entry_t *caches;
    bool saves_caches;
} workspace_t;

/* Fills in the overlay of `run`, which is the job's own cell. If the job needs no such cell, since
 * it is only a set-up, or its set-up has failed, or this worker has no room for it, this gives the
 * run's report an outcome instead. */
int workspace_prepare(workspace_t *self, cell_run_t *run, fault_t *fault);
/* This is a part of the run's `fill`. */
int workspace_fill(const workspace_t *self, cell_run_t *run, fault_t *fault);
/* Saves the build caches, if the job may. Call it once the job's files have been stored. */
void workspace_finish(const workspace_t *self, cell_run_t *run);
void workspace_release(workspace_t *self);
