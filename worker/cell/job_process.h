/* The job process is PID 2 of a cell: the fork of init in which the reflex, or one of the fleet's
 * own modules, runs. It runs only our code until it has given up every privilege. */
#pragma once
#include "worker/cell/profile.h"

/* Tells the slot that the cell is ready, waits for a job, seals the cell and runs the job. */
_Noreturn void job_process_main(const cell_profile_t *profile);
