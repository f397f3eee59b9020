/* Takes a snapshot of the fleet's database and has pg_dump write it out, for backup.c. Taking the
 * snapshot is a quick step of its own, so that the main memory need be locked only for that
 * moment. */
#pragma once
#include "base/fault.h"

typedef struct snapshot snapshot_t;

int snapshot_connect(const char *database_url, snapshot_t **ret_snapshot, fault_t *fault);
void snapshot_destroy(snapshot_t **self_p);

int snapshot_take(snapshot_t *self, fault_t *fault);
/* Has the program `pg_dump` write the snapshot to the absolute `path`, in the custom format. */
int snapshot_dump(snapshot_t *self, const char *pg_dump, const char *path, fault_t *fault);
