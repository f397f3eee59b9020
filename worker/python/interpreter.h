/* Starts the embedded Python interpreter in a zygote, and forks it for each cell. */
#pragma once
#include "worker/cell/profile.h"

/* Starts Python and imports `modules`, which are separated by spaces. */
int interpreter_start(const char *modules, const cell_profile_t *profile, fault_t *fault);

/* Calls fork(), with what Python needs before and after it. */
pid_t interpreter_fork(void);
