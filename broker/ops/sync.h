/* Serves worker.sync, the one request by which a worker renews its leases, reports logs and
 * results, and gets more jobs. The group thread (broker/group.c) does the database's work once for
 * all the syncs of a group, with these functions. op_worker_sync() then only writes each reply. */
#pragma once
#include "broker/call.h"

/* Adds a sync to a group's list of them. If one worker has sent two, the later contains everything
 * that the earlier does, so the earlier is refused. */
void worker_sync_gather(call_t **calls, size_t *count, call_t *call);

/* Renews the workers' leases, stores their logs and results, and, with `may_lease`, leases them
 * more jobs. With `row_by_row`, a row that PostgreSQL refuses is given up alone. */
int worker_sync_exchange(db_t *db, call_t **calls, size_t count, bool may_lease, bool row_by_row);

/* Logs that the worker has joined or left. Call this once the sync has committed. */
void worker_sync_log(const call_t *call);
