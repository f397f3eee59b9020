/* The machine that a repository's cell or a box seems to run on: its /proc, /sys, terminals and
 * loopback addresses. Programs read these to size their pools and heaps, and tests read them too.
 *
 * The kernel's own files describe the host, so the cell gets copies that are cut down to its cores
 * and its memory. They do not change while the cell runs. */
#pragma once
#include <sys/sysinfo.h>

#include "base/fault.h"

/* The zygote calls this in its new root, which is the current folder, while the host's /proc and
 * /sys can still be read. */
int machine_describe(fault_t *fault);
/* Each cell's init calls this, once SOURCE_FOLDER is mounted. */
int machine_enter(fault_t *fault);
/* Gives what sysinfo() is to say in the cell, which agrees with its /proc. */
void machine_sysinfo(struct sysinfo *ret_info);
