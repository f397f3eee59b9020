/* What is recorded of boxes and services. */
#pragma once
#include "rules/service/trend.h"
#include "store/db.h"

/* Unless it has ended already. A service that was running and has failed is notified of. */
void resident_end(db_t *db, int64_t id, const char *status, bytes_t detail);
/* At a caller's wish. One that has failed is put away too. */
bool resident_dismiss(db_t *db, int64_t id, const char *status, const char *detail);
/* Those whose time is up, whose worker has gone or whose token is revoked. */
void resident_end_due(db_t *db);

typedef struct {
    int64_t id, worker_id;
    int64_t number;   /* a later report has a higher one */
    bytes_t standing; /* JSON, from the cell */
    int64_t memory_bytes;
    double cpu_percent;
    bool is_ready;
    bytes_t ended;  /* why; or absent */
    int64_t sample; /* its number, if this is one */
} resident_report_t;

/* False if the resident is not that worker's. */
bool resident_record(db_t *db, const resident_report_t *report);
void resident_add_log(db_t *db, int64_t id, int64_t sequence, int stream, bytes_t text);

typedef struct {
    trend_t trend;
    const char *storm, *growth; /* in words, for as long as the unit; or NULL */
} outlook_t;

/* By its samples, and by how it stands now. */
outlook_t resident_outlook(db_t *db, int64_t id);
