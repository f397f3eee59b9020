/* Writes the /proc/meminfo of a repository's cell or a box, which gives the cell's memory limit as
 * the machine's memory. A cell is built before its limit is known, so cell/machine.c leaves that
 * file empty. */
#pragma once
#include "base/fault.h"

/* `sandbox_fd` is the cell's /sandbox. The cell must not yet have its job, so that nothing of a
 * user's can have touched the way to the file. */
int meminfo_write(int sandbox_fd, int64_t memory_bytes, fault_t *fault);
