/* Rows of a reply, which are maps, under named columns. */
#pragma once
#include "proto/wire.h"

typedef struct {
    const bytes_t *columns;
    size_t width;
    wire_t *const *rows;
    size_t height;
} rows_t;

/* Aligned, for a person. */
void table_print(rows_t table);
/* By RFC 4180. Text that a spreadsheet would take for a formula gets an apostrophe before it. */
void table_print_csv(rows_t table);
