#include "cli/local/snapshot.h"

#include <dlfcn.h>
#include <libpq-fe.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/local/child.h"

/* libpq is loaded only when it is needed. If it were linked, it and its own libraries would slow
 * the start of every command. */
#define LIBRARY "libpq.so.5"
#define PQ(self, function) ((__typeof__(function) *)dlsym((self)->library, #function))

struct snapshot {
    void *library;
    PGconn *connection;
    PQconninfoOption *options; /* those that the URL gives */
    char *name;
};

static int failure(const snapshot_t *self, fault_t *fault)
{
    return fault_set(fault, -ENOTCONN, "cannot read the database: %.*s",
                     BYTES_FORMAT(text_trim(bytes_of(PQ(self, PQerrorMessage)(self->connection)))));
}

int snapshot_connect(const char *database_url, snapshot_t **ret_snapshot, fault_t *fault)
{
    CLEANUP(snapshot_destroy) snapshot_t *self = memory_new(1, sizeof(*self));
    self->library = dlopen(LIBRARY, RTLD_LAZY);
    if (!self->library)
        return fault_set(fault, -EIO, "%s; install Debian's libpq5", dlerror());
    self->options = PQ(self, PQconninfoParse)(database_url, NULL);
    if (!self->options)
        return fault_set(fault, -EINVAL, "REFLEX_DATABASE_URL must be a PostgreSQL URL");
    /* Of a list of hosts, this connection and pg_dump's must both choose the primary. */
    setenv("PGTARGETSESSIONATTRS", "read-write", false);
    setenv("PGCONNECT_TIMEOUT", "10", false);
    self->connection = PQ(self, PQconnectdb)(database_url);
    if (PQ(self, PQstatus)(self->connection) != CONNECTION_OK)
        return failure(self, fault);
    *ret_snapshot = self;
    self = NULL;
    return 0;
}

void snapshot_destroy(snapshot_t **self_p)
{
    snapshot_t *self = *self_p;
    if (!self)
        return;
    if (self->library) {
        PQ(self, PQfinish)(self->connection);
        PQ(self, PQconninfoFree)(self->options);
    }
    free(self->name);
    memory_free(self_p);
}

int snapshot_take(snapshot_t *self, fault_t *fault)
{
    PGresult *result =
        PQ(self, PQexec)(self->connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "
                                           "SET idle_in_transaction_session_timeout = 0; "
                                           "SELECT pg_export_snapshot()");
    if (PQ(self, PQresultStatus)(result) == PGRES_TUPLES_OK)
        self->name = string_format("%s", PQ(self, PQgetvalue)(result, 0, 0));
    PQ(self, PQclear)(result);
    return self->name ? 0 : failure(self, fault);
}

static void add_option(buffer_t *out, const PQconninfoOption *option)
{
    buffer_format(out, " %s='", option->keyword);
    for (const char *at = option->val; *at; at++)
        buffer_format(out, "%s%c", strchr("'\\", *at) ? "\\" : "", *at);
    buffer_format(out, "'");
}

int snapshot_dump(snapshot_t *self, const char *pg_dump, const char *path, fault_t *fault)
{
    /* Every user can read a process's arguments, so the password goes in its environment. */
    CLEANUP(buffer_free) buffer_t database = {0};
    buffer_format(&database, "--dbname=");
    for (const PQconninfoOption *option = self->options; option->keyword; option++) {
        if (option->val && string_is(option->keyword, "password"))
            setenv("PGPASSWORD", option->val, true);
        else if (option->val && string_is(option->dispchar, "*"))
            return fault_set(fault, -EINVAL,
                             "pg_dump would show %s to other users; move it from "
                             "REFLEX_DATABASE_URL to a service file (PGSERVICE)",
                             option->keyword);
        else if (option->val)
            add_option(&database, option);
    }
    char *arguments[] = {(char *)pg_dump, "--format=custom", "--schema=fleet", "--schema=report",
                         "--no-password", "--no-sync",       "--snapshot",     self->name,
                         "--file",        (char *)path,      database.data,    NULL};
    CLEANUP(buffer_free) buffer_t output = {0};
    int r = child_run(&(child_t){arguments, environ, .death_signal = SIGKILL}, &output, fault);
    return r > 0 ? fault_set(fault, -EIO, "cannot dump the database: %.*s",
                             BYTES_FORMAT(buffer_bytes(&output)))
                 : r;
}
