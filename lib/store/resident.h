/* Records the life of residents, which are boxes and services: their workers' reports, their logs
 * and samples, and their ends. The broker's handlers call it, and the scheduler ends the residents
 * that are due. */
#pragma once
#include "rules/service/recovery.h"
#include "rules/service/trend.h"
#include "store/db.h"

/* Ends a resident, unless it has ended already. If a running service has failed, the admin is
 * notified. */
void resident_end(db_t *db, int64_t id, const char *status, bytes_t detail);
/* Ends a resident that its worker no longer runs. If it is a service that is to start again, it
 * waits for a worker, with its state if it has saved all `state_pieces` of that. */
void resident_part(db_t *db, int64_t id, parting_t parting, int64_t state_pieces, bytes_t detail);
/* Adds the next start of a waiting service, on that worker. A service with quarantined code fails
 * instead. */
void resident_resume(db_t *db, int64_t id, int64_t worker_id);
/* Ends a resident at a caller's wish, even one that has failed already. Returns whether that
 * changed anything. */
bool resident_dismiss(db_t *db, int64_t id, const char *status, const char *detail);
/* Ends the residents whose time is up, whose worker has gone or whose token is revoked. */
void resident_end_due(db_t *db);

typedef struct {
    int64_t id, worker_id;
    int64_t number;   /* A later report has a higher number. */
    bytes_t standing; /* the cell's own counts of calls, errors and restarts, as JSON */
    int64_t memory_bytes;
    double cpu_percent;
    bool is_ready;
    bytes_t ended;  /* why the resident has ended, or absent */
    int64_t sample; /* the sample's number, or 0 if the report is not kept as a sample */
    parting_t parting;
    int64_t state_pieces;
} resident_report_t;

/* Stores a worker's report. Returns false if the resident is not on that worker. */
bool resident_record(db_t *db, const resident_report_t *report);
void resident_add_log(db_t *db, int64_t id, int64_t sequence, int stream, bytes_t text);

typedef struct {
    trend_t trend;
    const char *storm, *growth; /* warnings that last as long as the unit, or NULL */
} outlook_t;

/* Works out a resident's trend from its latest samples and its present state, with a warning for a
 * storm of restarts or for steady growth of memory. */
outlook_t resident_outlook(db_t *db, int64_t id);
