/* worker.sync, in two halves. The first is done once for all the syncs of a group; the second,
 * op_worker_sync(), writes each reply. */
#pragma once
#include "broker/call.h"

/* Adds a sync to a group's. Of two from one worker, the later has all that the other has, and the
 * other is refused. */
void worker_sync_gather(call_t **calls, size_t *count, call_t *call);

/* Renews the workers' leases, stores their logs and results, and, with `may_lease`, leases them
 * more jobs. With `row_by_row`, a row that PostgreSQL refuses is given up alone. */
int worker_sync_exchange(db_t *db, call_t **calls, size_t count, bool may_lease, bool row_by_row);

/* Once the sync has committed. */
void worker_sync_log(const call_t *call);
