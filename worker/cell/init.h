/* Init is PID 1 of a cell. It builds the cell, forks the job process, and then times, measures and
 * ends it. It talks to the slot over the control socket.
 *
 * Init borrows the zygote's memory while the zygote waits, so a cell costs one copy of the page
 * tables. The job process gets a copy and cannot touch init's memory, so what init reports can be
 * trusted. */
#pragma once
#include "worker/cell/profile.h"

/* Starts an init in new namespaces, and waits until its one job has ended. A zygote of jobs calls
 * this in a loop. Returns -EPIPE when the slot has gone. */
int init_serve_one(const cell_profile_t *profile, fault_t *fault);
/* Does init's work in the calling process, which is PID 1 of the cell's namespaces already. */
int init_serve_here(const cell_profile_t *profile, fault_t *fault);
