/* Prints the rows of a reply as a table or as CSV. Each row is a map, and each column is one of its
 * keys. */
#pragma once
#include "proto/wire.h"

typedef struct {
    const bytes_t *columns;
    size_t width;
    wire_t *const *rows;
    size_t height;
} rows_t;

/* Prints aligned columns, for a person. */
void table_print(rows_t table);
/* Prints CSV as RFC 4180 has it. Text that a spreadsheet would take for a formula gets an
 * apostrophe before it. */
void table_print_csv(rows_t table);
