#include "store/db.h"

#include <poll.h>

#define IDLE_IN_TRANSACTION_MS_MIN 5000
#define POSTED_MAX 64

struct db {
    const settings_t *settings;
    PGconn *connection;
    bool prepared[SQL_COUNT];
    bool listening;
    local_news_t local_news;

    /* The current unit. */
    bool has_begun;
    const char *posted[POSTED_MAX]; /* the names of the statements in libpq's pipeline */
    size_t posted_count;
    fault_t failure;
    news_t news;
    arena_t arena;
};

static void destroy_result(void *result)
{
    PQclear(result);
}

static void destroy_array(void *array)
{
    buffer_free(&((array_t *)array)->encoded);
    free(array);
}

int db_new(const settings_t *settings, db_t **ret_db, fault_t *fault)
{
    /* libpq's own message would quote the URL, password and all. */
    PQconninfoOption *options =
        settings->database_url ? PQconninfoParse(settings->database_url, NULL) : NULL;
    if (!options)
        return fault_set(fault, -EINVAL,
                         "set REFLEX_DATABASE_URL to a PostgreSQL URL, such as "
                         "postgresql://USER@HOST/DATABASE");
    PQconninfoFree(options);

    db_t *self = memory_new(1, sizeof(*self));
    self->settings = settings;
    *ret_db = self;
    return 0;
}

static void disconnect(db_t *self)
{
    PQfinish(self->connection);
    self->connection = NULL;
    self->listening = false;
    self->posted_count = 0;
    memset(self->prepared, 0, sizeof(self->prepared));
}

void db_destroy(db_t **self_p)
{
    db_t *self = *self_p;
    if (!self)
        return;
    disconnect(self);
    arena_free(&self->arena);
    memory_free(self_p);
}

const settings_t *db_settings(const db_t *self)
{
    return self->settings;
}

static int classify(const char *state)
{
    if (string_is(state, "57014"))
        return -ETIMEDOUT;
    /* Connection, read-only transaction, out of resources, operator intervention, system error;
     * and a prepared statement that a migration has outdated, which a new connection mends. */
    static const char *const outages[] = {"08", "25", "53", "57", "58", "0A"};
    for (size_t i = 0; i < ARRAY_LEN(outages); i++)
        if (!state || strncmp(state, outages[i], 2) == 0)
            return -ENOTCONN;
    /* A deadlock or a serialization failure; and a lock that was held past `lock_timeout`. */
    if (strncmp(state, "40", 2) == 0 || string_is(state, "55P03"))
        return -EAGAIN;
    return string_is(state, "23505") ? -EEXIST : -EIO;
}

/* Takes a statement's result, and spoils the unit if it is a failure. */
static PGresult *accept_result(db_t *self, PGresult *result, const char *what)
{
    arena_keep(&self->arena, result, destroy_result);
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return result;
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!message)
        message = PQerrorMessage(self->connection);
    bool connected = PQstatus(self->connection) == CONNECTION_OK;
    fault_write(&self->failure,
                connected ? classify(PQresultErrorField(result, PG_DIAG_SQLSTATE)) : -ENOTCONN,
                "PostgreSQL: %.*s (%s)", (int)strcspn(message, "\n"), message, what);
    return NULL;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

/* Whether statements may run now. */
static bool ready(db_t *self)
{
    if (self->failure.code || self->connection)
        return !self->failure.code;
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
    /* In two steps, or libpq would print what a dying server says meanwhile into our log. The
     * second starts afresh, and keeps to connect_timeout. */
    self->connection = PQconnectStartParams(keys, values, true);
    PQsetNoticeProcessor(self->connection, ignore_notice, NULL);
    if (PQstatus(self->connection) != CONNECTION_BAD)
        PQreset(self->connection);
    if (PQstatus(self->connection) != CONNECTION_OK)
        return accept_result(self, NULL, "connecting");
    if (!string_is(PQparameterStatus(self->connection, "server_encoding"), "UTF8"))
        fault_write(
            &self->failure, -EIO,
            "the database must be in UTF-8; create one with `createdb -E UTF8 -T template0`");
    db_script(self, sql_queries[SQL_session_setup].text);
    db_query(self, session_limit_idle,
             value_number(MAX(2 * self->settings->lease_ms, IDLE_IN_TRANSACTION_MS_MIN)));
    if (self->failure.code)
        disconnect(self);
    return !self->failure.code;
}

/* It is in no known state, so db_finish() ends it. */
static void lose_connection(db_t *self, const char *what)
{
    if (!self->failure.code)
        accept_result(self, NULL, what);
    self->failure.code = -ENOTCONN;
}

/* Waits for all that has been posted, and returns the last result. */
static PGresult *collect(db_t *self)
{
    if (self->posted_count == 0)
        return NULL;
    PGresult *last = NULL;
    PQpipelineSync(self->connection);
    for (size_t i = 0; i < self->posted_count; i++) {
        PGresult *result = PQgetResult(self->connection);
        if (self->failure.code)
            PQclear(result);
        last = self->failure.code ? NULL : accept_result(self, result, self->posted[i]);
        PQclear(PQgetResult(self->connection)); /* the NULL that ends each */
    }
    self->posted_count = 0;
    /* A unit without BEGIN commits only here. */
    PGresult *end = PQgetResult(self->connection);
    if (PQresultStatus(end) != PGRES_PIPELINE_SYNC || !PQexitPipelineMode(self->connection))
        lose_connection(self, "ending a pipeline");
    PQclear(end);
    return self->failure.code ? NULL : last;
}

/* Whether a statement may be added to the pipeline. If so, note_posted() must follow. */
static bool may_post(db_t *self)
{
    if (self->posted_count == POSTED_MAX)
        collect(self);
    if (ready(self) && !PQenterPipelineMode(self->connection))
        lose_connection(self, "starting a pipeline");
    return !self->failure.code;
}

static void note_posted(db_t *self, bool is_sent, const char *what)
{
    if (is_sent)
        self->posted[self->posted_count++] = what;
    else
        lose_connection(self, what);
}

static void post_command(db_t *self, const char *command)
{
    if (may_post(self))
        note_posted(self,
                    PQsendQueryParams(self->connection, command, 0, NULL, NULL, NULL, NULL, 1),
                    command);
}

void db_script(db_t *self, const char *sql)
{
    collect(self);
    if (ready(self))
        accept_result(self, PQexec(self->connection, sql), "a command");
}

void db_post(db_t *self, statement_t statement, const value_t *values, size_t count)
{
    const embedded_t *query = &sql_queries[statement];
    if (!self->prepared[statement])
        collect(self);
    if (ready(self) && !self->prepared[statement])
        self->prepared[statement] = accept_result(
            self, PQprepare(self->connection, query->path, query->text, 0, NULL), query->path);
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
    note_posted(
        self,
        PQsendQueryPrepared(self->connection, query->path, (int)count, data, sizes, formats, 1),
        query->path);
    for (size_t i = 0; i < count; i++)
        buffer_free(&encoded[i]);
}

row_t db_run(db_t *self, statement_t statement, const value_t *values, size_t count)
{
    db_post(self, statement, values, count);
    return (row_t){collect(self)};
}

void db_post_table(db_t *self, statement_t statement, const table_t *table)
{
    value_t values[VALUES_MAX];
    for (size_t i = 0; i < table->width; i++)
        values[i] = value_array(table->columns[i]);
    if (table->columns[0]->count > 0)
        db_post(self, statement, values, table->width);
}

row_t db_run_table(db_t *self, statement_t statement, const table_t *table)
{
    db_post_table(self, statement, table);
    return (row_t){table->columns[0]->count > 0 ? collect(self) : NULL};
}

void db_begin(db_t *self)
{
    post_command(self, "BEGIN");
    self->has_begun = true;
}

void db_begin_scans(db_t *self, int64_t timeout_ms)
{
    db_begin(self);
    db_query(self, transaction_scans, value_number(timeout_ms));
}

static bool in_transaction(const db_t *self)
{
    PGTransactionStatusType status = PQtransactionStatus(self->connection);
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
}

static void commit(db_t *self)
{
    /* One notification for the whole unit, because commits that notify take turns. */
    CLEANUP(memory_free) char *news = news_format(&self->news);
    if (news)
        db_send(self, news_send, value_string(NEWS_CHANNEL),
                value_string(db_format(self, "%s @%" PRId64, news, self->local_news.origin)));
    if (self->has_begun)
        post_command(self, "COMMIT");
    collect(self);
    /* Also after a failure, since a commit whose answer is lost may have happened. */
    if (news && self->local_news.news)
        mailbox_put(self->local_news.news,
                    memcpy(memory_new(1, sizeof(news_t)), &self->news, sizeof(news_t)));
}

int db_finish(db_t *self, int status, fault_t *fault)
{
    if (status >= 0 && !self->failure.code)
        commit(self);
    collect(self);
    self->has_begun = false;
    if (self->failure.code == -ENOTCONN)
        disconnect(self);
    else if (in_transaction(self))
        PQclear(PQexec(self->connection, "ROLLBACK"));

    if (self->failure.code) {
        *fault = self->failure;
        /* Two brokers added the same key at once, and next time this one will find it. */
        status = fault->code = fault->code == -EEXIST ? -EAGAIN : fault->code;
    }
    self->failure.code = 0;
    self->news = (news_t){0};
    arena_free(&self->arena);
    return status;
}

void db_try_begin(db_t *self)
{
    db_script(self, "SAVEPOINT try");
}

bool db_try_end(db_t *self, fault_t *fault)
{
    collect(self);
    bool refused = self->failure.code == -EIO || self->failure.code == -EEXIST;
    if (refused) {
        *fault = self->failure;
        self->failure.code = 0;
        db_script(self, "ROLLBACK TO try");
    }
    db_script(self, "RELEASE try");
    return !refused;
}

array_t *db_array(db_t *self, Oid item_type)
{
    array_t *array = memory_new(1, sizeof(*array));
    array_init(array, item_type);
    return arena_keep(&self->arena, array, destroy_array);
}

table_t db_table(db_t *self, const Oid *column_types, size_t width)
{
    assert(width > 0 && width <= VALUES_MAX);
    table_t table = {.width = width};
    for (size_t i = 0; i < width; i++)
        table.columns[i] = db_array(self, column_types[i]);
    return table;
}

arena_t *db_arena(db_t *self)
{
    return &self->arena;
}

json_t *db_json(db_t *self, bytes_t text)
{
    return db_json_keep(self, json_loadb(text.data, text.size, 0, NULL));
}

news_t *db_news(db_t *self)
{
    return &self->news;
}

void db_set_local_news(db_t *self, local_news_t local_news)
{
    self->local_news = local_news;
}

static bool is_own(const db_t *self, const char *news)
{
    const char *origin = strchr(news, '@');
    return self->local_news.news && origin &&
           strtoll(origin + 1, NULL, 10) == self->local_news.origin;
}

int db_await_news(db_t *self, int stop_fd, int timeout_ms, news_t *ret_news, fault_t *fault)
{
    if (!self->listening) {
        db_script(self, "LISTEN " NEWS_CHANNEL);
        int r = db_finish(self, 0, fault);
        self->listening = r == 0;
        *ret_news = (news_t){
            .job_min = 1, .job_max = INT64_MAX, .queued = INT64_MAX, .revoked = 1, .flows = 1};
        return r;
    }
    for (;;) {
        PGnotify *notification = PQnotifies(self->connection);
        if (notification) {
            bool is_known = is_own(self, notification->extra);
            *ret_news = news_parse(notification->extra);
            PQfreemem(notification);
            if (is_known)
                continue;
            return 0;
        }
        struct pollfd fds[] = {{stop_fd, POLLIN}, {PQsocket(self->connection), POLLIN}};
        if (poll(fds, ARRAY_LEN(fds), timeout_ms) == 0) {
            *ret_news = (news_t){0};
            return 0;
        }
        if (fds[0].revents)
            return fault_set(fault, -EINTR, "stopped");
        if (!PQconsumeInput(self->connection)) {
            accept_result(self, NULL, "listening");
            return db_finish(self, 0, fault);
        }
    }
}
