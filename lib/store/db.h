/* One blocking connection to PostgreSQL, owned by one thread. It connects when it is needed.
 *
 * Work comes in units that end with db_finish(). As in PostgreSQL itself, the first failure spoils
 * the unit: later statements do nothing and return no rows, and db_finish() reports that failure.
 * So code between the two checks no errors. Rows, arrays and db_alloc() memory last until then. */
#pragma once
#include "base/arena.h"
#include "base/settings.h"
#include "sql/statements.h"
#include "store/news.h"
#include "store/rows.h"

typedef struct db db_t;

/* This fails only on settings that can never work. The settings must outlive the connection. */
int db_new(const settings_t *settings, db_t **ret_db, fault_t *fault);
/* Makes a connection that neither takes the schema lock nor checks the schema; see store/schema.h.
 * It is only for migrating the schema and for watching it. */
int db_new_for_schema(const settings_t *settings, db_t **ret_db, fault_t *fault);
void db_destroy(db_t **self_p);
const settings_t *db_settings(const db_t *self);

/* Makes the rest of the unit one transaction. Without it, each statement commits alone. */
void db_begin(db_t *self);
/* Begins a transaction whose statements may read whole tables. Each statement may take
 * `timeout_ms`, where 0 means no limit. */
void db_begin_scans(db_t *self, int64_t timeout_ms);

/* Ends the unit: commits if it is unspoiled and `status` is not negative, and else rolls back.
 * Returns `status`, unless the database failed, which outranks it and fills `fault`:
 *     -ENOTCONN  it cannot be reached or cannot work now; a commit may or may not have happened
 *     -EAGAIN    another transaction won a race, or holds a lock; trying again should work
 *     -ETIMEDOUT a statement took too long, or was cancelled
 *     -EIO       it refused the statement or the data */
int db_finish(db_t *self, int status, fault_t *fault);

/* Returns whether the same unit may succeed if it is tried again. */
static inline bool db_may_pass(int status)
{
    return status == -ENOTCONN || status == -EAGAIN || status == -ETIMEDOUT;
}

/* Runs sql/queries/.../NAME.sql with the given value_t parameters, and returns its first row. */
#define db_query(self, name, ...) db_run(self, SQL_##name, VALUES(__VA_ARGS__))
row_t db_run(db_t *self, statement_t statement, const value_t *values, size_t count);
/* Runs a statement whose parameters are the table's columns. An empty table runs nothing. */
row_t db_run_table(db_t *self, statement_t statement, const table_t *table);
/* These send a statement whose rows are not wanted, inside a transaction. The statement travels
 * with the next one, which saves a round trip. */
#define db_send(self, name, ...) db_post(self, SQL_##name, VALUES(__VA_ARGS__))
void db_post(db_t *self, statement_t statement, const value_t *values, size_t count);
void db_post_table(db_t *self, statement_t statement, const table_t *table);
/* Runs any number of statements that have no parameters. */
void db_script(db_t *self, const char *sql);

/* Inside a transaction, these two bracket work that may be given up alone. If PostgreSQL refused
 * it, db_try_end() undoes it, fills `fault` and returns false, and the unit goes on. */
void db_try_begin(db_t *self);
bool db_try_end(db_t *self, fault_t *fault);

/* Each makes an empty parameter, which lasts as long as the unit. */
array_t *db_array(db_t *self, Oid item_type);
table_t db_table(db_t *self, const Oid *column_types, size_t width);
/* The arena's memory lasts as long as the unit. The macros are short forms of its functions. */
arena_t *db_arena(db_t *self);
#define db_alloc(self, count, size) arena_alloc(db_arena(self), count, size)
#define db_format(self, ...) arena_format(db_arena(self), __VA_ARGS__)
#define db_json_text(self, json) arena_json_text(db_arena(self), json)
#define db_json_keep(self, json) arena_keep_json(db_arena(self), json)
/* Parses JSON text, for as long as the unit. Text that is absent, or is not JSON, gives NULL. */
json_t *db_json(db_t *self, bytes_t text);
/* Returns the unit's news, for the caller to add to. It is sent with the commit. */
news_t *db_news(db_t *self);

/* Makes this connection put the news of its commits in the process's own mailbox too.
 * db_await_news() then skips the notifications that repeat that news. */
void db_set_local_news(db_t *self, local_news_t local_news);

/* Waits for news, until `stop_fd` is readable (-EINTR), the database is lost, or `timeout_ms` (-1:
 * no limit) pass without any. After connecting it first reports news of everything, since any could
 * have been missed. */
int db_await_news(db_t *self, int stop_fd, int timeout_ms, news_t *ret_news, fault_t *fault);
