/* worker.sync, in two halves. The first is done once for all the syncs of a group; the second is
 * op_worker_sync(). */
#pragma once
#include "broker/call.h"

/* Renews the workers' leases and stores their logs and results. With `row_by_row`, a row that
 * PostgreSQL refuses is given up alone. */
int worker_sync_record(db_t *db, call_t **calls, size_t count, bool row_by_row);

/* Once the sync has committed. */
void worker_sync_log(const call_t *call);
