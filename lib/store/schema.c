#include "store/schema.h"

#include "sql/statements.h"

#define REMEDY \
    "this daemon (release " REFLEX_VERSION \
    ") cannot use it; install the newer release on this host, and start all its daemons again"

static bool is_known(bytes_t name)
{
    for (const embedded_t *migration = sql_migrations; migration->path; migration++)
        if (bytes_is(name, migration->path))
            return true;
    return false;
}

int schema_check(row_t applied, fault_t *fault)
{
    ROWS_EACH (migration, applied)
        if (!is_known(row_bytes(migration, "name")))
            return fault_set(fault, FAULT_OUTDATED,
                             "a newer release has migrated the database (%.*s), so " REMEDY,
                             ROW_FORMAT(migration, "name"));
    return 0;
}

int schema_refuse_migrating(fault_t *fault)
{
    return fault_set(fault, FAULT_OUTDATED,
                     "a newer release is migrating the database, so " REMEDY);
}
