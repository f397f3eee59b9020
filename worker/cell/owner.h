/* reflex-cell's other use: it starts one of the host's programs as the owner of the worker's files,
 * whom no mode stops. The worker has rm and du started so, on what a job has left on the disk.
 * reflex-cell does it because a host may let no other program of ours make a user namespace. */
#pragma once
#include "base/fault.h"

/* Executes `arguments` as the root of a new user namespace, which has only the worker's user in it.
 * It returns only if it fails. */
int owner_execute(char **arguments, fault_t *fault);
