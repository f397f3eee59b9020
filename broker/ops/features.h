/* Keeps a job from a worker that would ignore one of its fields (proto/features.h). worker.sync
 * calls this in the transaction that leases the jobs. */
#pragma once
#include "proto/wire.h"
#include "store/lease.h"

/* Declines, on the worker's behalf, each job just leased to it that needs a feature which `sync`
 * does not list. Such a job spends no attempt and goes to another worker, or is refused if no other
 * is left. The worker's grant ends before the first of them, and its next sync returns the rest. */
void features_withhold_jobs(db_t *db, wire_t *sync, worker_t *worker);

/* Declines the granted job at `place` on the worker's behalf, and ends the worker's grant before
 * it. If no other worker can take the job, it is refused with the message `why`. */
void features_withhold_job(db_t *db, worker_t *worker, size_t place, const char *why);
