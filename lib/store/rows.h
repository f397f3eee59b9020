/* Values on their way to and from PostgreSQL, all in its binary format: the parameters that
 * db_query() takes, and the rows that it returns. This module does no I/O. */
#pragma once
#include <libpq-fe.h>

#include "base/bytes.h"

/* A value is a statement's parameter. The statement must cast it: a number to bigint or float8, and
 * any other value to text, bytea or an array. */
typedef struct {
    enum {
        VALUE_BINARY,
        VALUE_TEXT,
        VALUE_NUMBER
    } type;
    bytes_t bytes; /* Absent bytes are NULL. */
    int64_t number;
} value_t;

#define VALUE_NULL ((value_t){0})
#define value_number(n) ((value_t){VALUE_NUMBER, .number = (n)})
#define value_binary(b) ((value_t){VALUE_BINARY, .bytes = (b)})
#define value_text(b) ((value_t){VALUE_TEXT, .bytes = (b)})
#define value_string(s) value_text(bytes_of(s))

/* Returns NULL for 0, which no row has as its id. */
static inline value_t value_id(int64_t id)
{
    return id ? value_number(id) : VALUE_NULL;
}

/* Makes a float8 parameter. NAN becomes NULL. */
value_t value_real(double real);

/* Appends a value's wire form, and returns false for NULL. What `text` cannot hold becomes U+FFFD.
 */
bool value_encode(value_t value, buffer_t *out);

/* This is an array parameter. Make one with db_array(). */
typedef struct {
    buffer_t encoded;
    size_t count;
} array_t;

/* These are the OIDs of PostgreSQL's built-in types, which never change. */
enum {
    TYPE_BOOLEAN = 16,
    TYPE_BYTEA = 17,
    TYPE_BIGINT = 20,
    TYPE_INTEGER = 23,
    TYPE_TEXT = 25,
    TYPE_DOUBLE = 701,
    TYPE_TEXT_ARRAY = 1009,
    TYPE_TIMESTAMPTZ = 1184,
};

void array_init(array_t *self, Oid item_type);
void array_add(array_t *self, value_t value);
#define value_array(array) value_binary(buffer_bytes(&(array)->encoded))

/* A table passes many rows to one statement, as an array for each column. Make one with db_table().
 */
#define VALUES_MAX 24
typedef struct {
    array_t *columns[VALUES_MAX];
    size_t width;
} table_t;

/* Expands to two arguments: an array of the given values, and their number, which may be 0. */
#define VALUES(...) \
    (const value_t[]){VALUE_NULL, __VA_ARGS__} + 1, \
        sizeof((const value_t[]){VALUE_NULL, __VA_ARGS__}) / sizeof(value_t) - 1

#define table_add(self, ...) table_add_row(self, VALUES(__VA_ARGS__))
void table_add_row(table_t *self, const value_t *values, size_t count);

/* This is a row of a result. A row past the last, or of a failed statement, reads as all NULL. NULL
 * reads as 0, false or absent. */
typedef struct {
    const PGresult *result;
    int index;
} row_t;

#define ROWS_EACH(row, first) for (row_t row = (first); row_exists(row); (row).index++)

bool row_exists(row_t row);
size_t rows_count(row_t first);
bytes_t row_bytes(row_t row, const char *column);
int64_t row_number(row_t row, const char *column);
double row_real(row_t row, const char *column); /* NAN for NULL */
/* Expands to the two arguments of a "%.*s". */
#define ROW_FORMAT(row, column) BYTES_FORMAT(row_bytes(row, column))
/* Gives a column as it came, to be passed to another statement. */
#define row_value(row, column) value_binary(row_bytes(row, column))

/* Replaces the column in this row with a copy of `cell`. */
void row_set(row_t row, const char *column, bytes_t cell);
#define row_clear(row, column) row_set(row, column, BYTES_NONE)

/* These read a column by its position, for code that passes whole rows on. "Cell" here is one
 * column of one row. */
bytes_t row_cell(row_t row, int column);
int64_t cell_number(bytes_t cell);
double cell_real(bytes_t cell);
/* Steps through a one-dimensional array. `offset` starts at 0. */
bool cell_next_item(bytes_t array, size_t *offset, bytes_t *ret_item);
