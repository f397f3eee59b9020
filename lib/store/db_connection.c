#include "store/db_connection.h"

#include "store/schema.h"

#define IDLE_IN_TRANSACTION_MS_MIN 5000

static void destroy_result(void *result)
{
    PQclear(result);
}

void db_connection_close(db_connection_t *self)
{
    PQfinish(self->pg);
    self->pg = NULL;
    self->is_listening = false;
    self->posted_count = 0;
    memset(self->prepared, 0, sizeof(self->prepared));
}

/* Turns an SQLSTATE into one of the codes of db_finish(), or -EEXIST for a duplicate key. */
static int classify(const char *state)
{
    if (string_is(state, "57014"))
        return -ETIMEDOUT;
    /* These classes mean that the server cannot work now: a lost connection, a read-only
     * transaction, a lack of resources, an operator's intervention and a system error. */
    static const char *const outages[] = {"08", "25", "53", "57", "58"};
    for (size_t i = 0; i < ARRAY_LEN(outages); i++)
        if (!state || strncmp(state, outages[i], 2) == 0)
            return -ENOTCONN;
    /* Class 40 is a deadlock or a serialization failure, and 55P03 is `lock_timeout`. */
    if (strncmp(state, "40", 2) == 0 || string_is(state, "55P03"))
        return -EAGAIN;
    return string_is(state, "23505") ? -EEXIST : -EIO;
}

/* Keeps a statement's result in the arena and returns it. If the statement failed, this records the
 * failure and returns NULL. */
static PGresult *accept_result(db_connection_t *self, PGresult *result, const char *what)
{
    arena_keep(self->arena, result, destroy_result);
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return result;
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!message)
        message = PQerrorMessage(self->pg);
    bool connected = PQstatus(self->pg) == CONNECTION_OK;
    fault_write(&self->failure,
                connected ? classify(PQresultErrorField(result, PG_DIAG_SQLSTATE)) : -ENOTCONN,
                "PostgreSQL: %.*s (%s)", (int)strcspn(message, "\n"), message, what);
    return NULL;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static void connect_to_server(db_connection_t *self)
{
    /* The URL comes last, so that it may override the others. Of a list of hosts, the one that
     * takes writes is the primary, or the standby that has been promoted. */
    const char *const options[][2] = {
        {"target_session_attrs", "read-write"},
        {"connect_timeout", "3"},
        {"keepalives_idle", "2"},
        {"keepalives_interval", "1"},
        {"tcp_user_timeout", "5000"},
        {"client_encoding", "UTF8"},
        {"fallback_application_name", program_invocation_short_name},
        {"dbname", self->settings->database_url},
    };
    const char *keys[ARRAY_LEN(options) + 1] = {0}, *values[ARRAY_LEN(options) + 1] = {0};
    for (size_t i = 0; i < ARRAY_LEN(options); i++) {
        keys[i] = options[i][0];
        values[i] = options[i][1];
    }
    /* libpq prints a dying server's notices into our log unless the processor is set first, so the
     * connection is made in two steps. PQreset() starts afresh, and keeps to connect_timeout. */
    self->pg = PQconnectStartParams(keys, values, true);
    PQsetNoticeProcessor(self->pg, ignore_notice, NULL);
    if (PQstatus(self->pg) != CONNECTION_BAD)
        PQreset(self->pg);
    if (PQstatus(self->pg) != CONNECTION_OK)
        accept_result(self, NULL, "connecting");
}

static row_t query(db_connection_t *self, statement_t statement, const value_t *values,
                   size_t count)
{
    db_connection_post(self, statement, values, count);
    return (row_t){db_connection_collect(self)};
}

static void set_up_session(db_connection_t *self)
{
    if (!string_is(PQparameterStatus(self->pg, "server_encoding"), "UTF8"))
        fault_write(
            &self->failure, -EIO,
            "the database must be in UTF-8; create one with `createdb -E UTF8 -T template0`");
    db_connection_script(self, sql_queries[SQL_session_setup].text);
    query(self, SQL_session_limit_idle,
          VALUES(value_number(MAX(2 * self->settings->lease_ms, IDLE_IN_TRANSACTION_MS_MIN))));
}

/* The check follows the lock, so no migration can come between them. A refusal counts as an outage,
 * which sends clients to another broker until the schema guard has stopped this daemon. */
static void lock_schema(db_connection_t *self)
{
    bool is_held = row_number(query(self, SQL_schema_lock_share, VALUES(SCHEMA_LOCK)), "is_held");
    row_t applied = is_held ? query(self, SQL_migration_list, VALUES()) : (row_t){0};
    if (self->failure.code)
        return;
    if ((is_held ? schema_check(applied, &self->failure)
                 : schema_refuse_migrating(&self->failure)) < 0)
        self->failure.code = -ENOTCONN;
}

/* Connects if there is no connection yet. Returns whether statements may run now. */
static bool ensure_open(db_connection_t *self)
{
    if (self->failure.code || self->pg)
        return !self->failure.code;
    connect_to_server(self);
    if (!self->failure.code)
        set_up_session(self);
    if (!self->failure.code && !self->is_for_schema)
        lock_schema(self);
    if (self->failure.code)
        db_connection_close(self);
    return !self->failure.code;
}

/* Marks the connection as lost. Its state is unknown, so db_connection_reset() will close it. */
static void lose_connection(db_connection_t *self, const char *what)
{
    if (!self->failure.code)
        accept_result(self, NULL, what);
    self->failure.code = -ENOTCONN;
}

PGresult *db_connection_collect(db_connection_t *self)
{
    if (self->posted_count == 0)
        return NULL;
    PGresult *last = NULL;
    PQpipelineSync(self->pg);
    for (size_t i = 0; i < self->posted_count; i++) {
        PGresult *result = PQgetResult(self->pg);
        if (self->failure.code)
            PQclear(result);
        last = self->failure.code ? NULL : accept_result(self, result, self->posted[i]);
        PQclear(PQgetResult(self->pg)); /* A NULL follows each statement's result. */
    }
    self->posted_count = 0;
    /* A unit without BEGIN commits only here. */
    PGresult *end = PQgetResult(self->pg);
    if (PQresultStatus(end) != PGRES_PIPELINE_SYNC || !PQexitPipelineMode(self->pg))
        lose_connection(self, "ending a pipeline");
    PQclear(end);
    return self->failure.code ? NULL : last;
}

/* Returns whether a statement may be added to the pipeline. If so, note_posted() must follow. */
static bool may_post(db_connection_t *self)
{
    if (self->posted_count == DB_POSTED_MAX)
        db_connection_collect(self);
    if (ensure_open(self) && !PQenterPipelineMode(self->pg))
        lose_connection(self, "starting a pipeline");
    return !self->failure.code;
}

static void note_posted(db_connection_t *self, bool is_sent, const char *what)
{
    if (is_sent)
        self->posted[self->posted_count++] = what;
    else
        lose_connection(self, what);
}

void db_connection_post_command(db_connection_t *self, const char *command)
{
    if (may_post(self))
        note_posted(self, PQsendQueryParams(self->pg, command, 0, NULL, NULL, NULL, NULL, 1),
                    command);
}

void db_connection_script(db_connection_t *self, const char *sql)
{
    db_connection_collect(self);
    if (ensure_open(self))
        accept_result(self, PQexec(self->pg, sql), "a command");
}

void db_connection_post(db_connection_t *self, statement_t statement, const value_t *values,
                        size_t count)
{
    const embedded_t *file = &sql_queries[statement];
    if (!self->prepared[statement])
        db_connection_collect(self);
    if (ensure_open(self) && !self->prepared[statement])
        self->prepared[statement] =
            accept_result(self, PQprepare(self->pg, file->path, file->text, 0, NULL), file->path);
    if (!may_post(self))
        return;

    assert(count <= VALUES_MAX);
    buffer_t encoded[VALUES_MAX] = {{0}};
    const char *data[VALUES_MAX];
    int sizes[VALUES_MAX], formats[VALUES_MAX];
    for (size_t i = 0; i < count; i++) {
        bytes_t bytes = values[i].bytes;
        if (values[i].type != VALUE_BINARY && value_encode(values[i], &encoded[i]))
            bytes = buffer_bytes(&encoded[i]);
        data[i] = bytes.data;
        sizes[i] = (int)bytes.size;
        formats[i] = 1;
    }
    note_posted(self,
                PQsendQueryPrepared(self->pg, file->path, (int)count, data, sizes, formats, 1),
                file->path);
    for (size_t i = 0; i < count; i++)
        buffer_free(&encoded[i]);
}

void db_connection_fail(db_connection_t *self, const char *what)
{
    accept_result(self, NULL, what);
}

void db_connection_reset(db_connection_t *self)
{
    PGTransactionStatusType status = PQtransactionStatus(self->pg);
    if (self->failure.code == -ENOTCONN)
        db_connection_close(self);
    else if (status == PQTRANS_INTRANS || status == PQTRANS_INERROR)
        PQclear(PQexec(self->pg, "ROLLBACK"));
    self->failure.code = 0;
}
