/* The part of store/db.h that makes units and transactions out of statements. db_connection.c sends
 * the statements, and db_listen.c waits for news. */
#include "store/db.h"

#include "store/db_private.h"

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
    self->connection = (db_connection_t){settings, &self->arena};
    *ret_db = self;
    return 0;
}

int db_new_for_schema(const settings_t *settings, db_t **ret_db, fault_t *fault)
{
    if (db_new(settings, ret_db, fault) < 0)
        return fault_code(fault);
    (*ret_db)->connection.is_for_schema = true;
    return 0;
}

void db_destroy(db_t **self_p)
{
    db_t *self = *self_p;
    if (!self)
        return;
    db_connection_close(&self->connection);
    arena_free(&self->arena);
    memory_free(self_p);
}

const settings_t *db_settings(const db_t *self)
{
    return self->connection.settings;
}

void db_script(db_t *self, const char *sql)
{
    db_connection_script(&self->connection, sql);
}

void db_post(db_t *self, statement_t statement, const value_t *values, size_t count)
{
    db_connection_post(&self->connection, statement, values, count);
}

row_t db_run(db_t *self, statement_t statement, const value_t *values, size_t count)
{
    db_post(self, statement, values, count);
    return (row_t){db_connection_collect(&self->connection)};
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
    return (row_t){table->columns[0]->count > 0 ? db_connection_collect(&self->connection) : NULL};
}

void db_begin(db_t *self)
{
    db_connection_post_command(&self->connection, "BEGIN");
    self->has_begun = true;
}

void db_begin_scans(db_t *self, int64_t timeout_ms)
{
    db_begin(self);
    db_query(self, transaction_scans, value_number(timeout_ms));
}

static void commit(db_t *self)
{
    /* The whole unit sends one notification, because PostgreSQL runs commits that notify one at a
     * time. */
    CLEANUP(memory_free) char *news = news_format(&self->news);
    if (news)
        db_send(self, news_send, value_string(NEWS_CHANNEL),
                value_string(db_format(self, "%s @%" PRId64, news, self->local_news.origin)));
    if (self->has_begun)
        db_connection_post_command(&self->connection, "COMMIT");
    db_connection_collect(&self->connection);
    /* The news is passed on after a failure too, since a commit whose answer was lost may have
     * happened. */
    if (news && self->local_news.news)
        mailbox_put(self->local_news.news,
                    memcpy(memory_new(1, sizeof(news_t)), &self->news, sizeof(news_t)));
}

int db_finish(db_t *self, int status, fault_t *fault)
{
    if (status >= 0 && !self->connection.failure.code)
        commit(self);
    db_connection_collect(&self->connection);
    self->has_begun = false;
    if (self->connection.failure.code) {
        *fault = self->connection.failure;
        /* A duplicate key means that two daemons added one row at once. A retry will find the row.
         */
        status = fault->code = fault->code == -EEXIST ? -EAGAIN : fault->code;
    }
    db_connection_reset(&self->connection);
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
    db_connection_collect(&self->connection);
    bool refused =
        self->connection.failure.code == -EIO || self->connection.failure.code == -EEXIST;
    if (refused) {
        *fault = self->connection.failure;
        self->connection.failure.code = 0;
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
