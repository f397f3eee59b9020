/* The libpq connection inside a db_t, and its pipeline of statements. Only db.c and db_listen.c use
 * this module; all other code goes through store/db.h.
 *
 * The connection opens when a statement first needs it, and prepares each statement on its first
 * use. Statements are posted to libpq's pipeline and collected later, so that several share one
 * round trip. */
#pragma once
#include "base/arena.h"
#include "base/settings.h"
#include "sql/statements.h"
#include "store/rows.h"

#define DB_POSTED_MAX 64

/* Set the first three members, and leave the rest zero. */
typedef struct {
    const settings_t *settings;
    arena_t *arena;     /* It keeps the statements' results. */
    bool is_for_schema; /* See db_new_for_schema(). */
    PGconn *pg;         /* NULL while there is no connection */
    bool prepared[SQL_COUNT];
    bool is_listening;                 /* LISTEN has run on this connection. */
    const char *posted[DB_POSTED_MAX]; /* the names of the statements in the pipeline */
    size_t posted_count;
    fault_t failure; /* While its code is not 0, statements do nothing. */
} db_connection_t;

/* Each adds a statement to the pipeline, without waiting for its result. */
void db_connection_post(db_connection_t *self, statement_t statement, const value_t *values,
                        size_t count);
void db_connection_post_command(db_connection_t *self, const char *command);
/* Waits for every statement in the pipeline. Returns the last result, or NULL after a failure. */
PGresult *db_connection_collect(db_connection_t *self);
/* Runs any number of statements that have no parameters, and waits for them. */
void db_connection_script(db_connection_t *self, const char *sql);

/* Records libpq's latest error as the failure. `what` says what was being done. */
void db_connection_fail(db_connection_t *self, const char *what);
/* Prepares for the next unit: closes a connection that was lost, rolls back a transaction that is
 * still open, and clears the failure. */
void db_connection_reset(db_connection_t *self);
void db_connection_close(db_connection_t *self);
