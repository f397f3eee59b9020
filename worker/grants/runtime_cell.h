/* Runs reflex_cell/runtime_builder.py in a cell, so that no wheel is read or unpacked outside one.
 * runtimes.c calls it, on the thread of a slot or a resident. */
#pragma once
#include "worker/host.h"

typedef struct {
    const char *requirements; /* one to a line */
    /* The folder that has them already, or NULL. The cell then only reads their versions. */
    const char *built;
    /* This folder is made if the cell installs anything. If it is NULL, nothing may be. */
    const char *draft;
    int stop_fd;
} runtime_order_t;

/* Gives NAME==VERSION of each package, separated by spaces, which the caller frees. It returns
 * -EINTR for a failure that says nothing about the requirements. */
int runtime_cell_run(const host_t *host, const runtime_order_t *order, char **ret_versions,
                     fault_t *fault);
