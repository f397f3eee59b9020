/* Watches the disk that holds a local fleet's data, for the supervisor and for commands that start
 * the fleet.
 *
 * PostgreSQL must write even to cancel a run, or to recover from a crash. So a fleet that is up
 * holds some space in a spare file, and removes that file when the disk is full. */
#pragma once
#include "cli/local/layout.h"

/* PostgreSQL stops if it cannot make the next file of its log, which has 16 MiB. */
#define DISK_LOW_BYTES (18 * MIB)
/* A new cluster takes about this much. */
#define DISK_CLUSTER_BYTES (48 * MIB)

/* Returns -ENOTCONN, naming the disk and the fix, unless it has room for the fleet's own logs and
 * state, and for `more_bytes`. */
int disk_check(const layout_t *layout, int64_t more_bytes, fault_t *fault);

/* Removes the spare file if the disk is full, and says whether it did. */
bool disk_release_spare(const layout_t *layout);
/* Makes the spare file if there is none, and the disk has room for it above the reserve. */
void disk_hold_spare(const layout_t *layout, const settings_t *settings);
