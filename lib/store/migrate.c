#include "store/migrate.h"

#include "base/log.h"
#include "base/process.h"
#include "store/schema.h"

#define RETRY_MS 50

/* The fleet works without the role, so a server that refuses it only gets a warning. */
static int prepare_report_role(db_t *db, fault_t *fault)
{
    db_begin(db);
    db_script(db, sql_queries[SQL_migration_setup].text);
    db_script(db, sql_queries[SQL_report_role_setup].text);
    int r = db_finish(db, 0, fault);
    if (r != -EIO)
        return r;
    log_warning("no_report_role",
                "%s; as a superuser, run CREATE ROLE reflex_report LOGIN, and start a broker again",
                fault->message);
    return 0;
}

/* A daemon takes the lock only after all of its own migrations, so any holder is of an older
 * release. Its schema guard sees this wait, and stops it. */
static void await_older_daemons(db_t *db)
{
    bytes_t holders = row_bytes(db_query(db, schema_lock_holders, SCHEMA_LOCK), "holders");
    if (holders.data)
        log_warning("older_daemons",
                    "the migration waits for these daemons of an older release to stop: %.*s",
                    BYTES_FORMAT(holders));
    db_query(db, schema_lock_take, SCHEMA_LOCK);
}

static int apply_if_missing(db_t *db, const embedded_t *migration, fault_t *fault)
{
    db_begin_scans(db, 0); /* A migration may read and join whole tables. */
    db_script(db, sql_queries[SQL_migration_setup].text);
    if (schema_check(db_query(db, migration_list), fault) < 0)
        return db_finish(db, fault_code(fault), fault);
    if (!row_exists(db_query(db, migration_claim, value_string(migration->path))))
        return db_finish(db, 0, fault);

    log_info("migrating", "applying %s", migration->path);
    await_older_daemons(db);
    db_script(db, migration->text);
    int r = db_finish(db, 0, fault);
    if (r == 0) {
        log_info("migrated", "applied %s", migration->path);
        return 0;
    }
    log_warning("migration_failed", "%s is not applied", migration->path);
    return db_may_pass(r) ? r : fault_wrap(fault, "cannot apply %s", migration->path);
}

static int migrate(db_t *db, fault_t *fault)
{
    for (const embedded_t *migration = sql_migrations; migration->path; migration++)
        if (apply_if_missing(db, migration, fault) < 0)
            return fault_code(fault);
    return prepare_report_role(db, fault);
}

int migrate_when_reachable(db_t *db, int signals_fd, fault_t *fault)
{
    for (fault_t logged = {0};;) {
        int r = migrate(db, fault);
        if (!db_may_pass(r))
            return r;
        if (!string_is(logged.message, fault->message))
            log_warning("database_unreachable", "%s", fault->message);
        logged = *fault;
        if (process_signals_wait(signals_fd, RETRY_MS))
            return fault_set(fault, -EINTR, "stopped before the database could be reached");
    }
}
