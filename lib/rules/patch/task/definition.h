/* What an operator says of a task, in `reflex task add` or in a line of one of SWE-bench's files.
 * This module checks that before it is stored. Pure. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Gives a new array of the names, without the white space around them and without repeats. Refuses
 * an item that is not a name. */
int task_read_names(const json_t *given, json_t **ret_names, fault_t *fault);

/* Refuses text that is plainly no patch. Only a job can tell whether a patch applies. */
int task_check_diff(bytes_t diff, fault_t *fault);

/* One line of SWE-bench. It lasts only as long as the visit. */
typedef struct {
    bytes_t name, diff;
    const json_t *must_pass, *keep_passing;
} swe_bench_row_t;

typedef void swe_bench_visit_t(void *context, const swe_bench_row_t *row);

/* Reads JSON Lines with SWE-bench's fields, and ignores all other fields. It visits each row as
 * soon as that is read, and stops at the first line with a mistake. */
int task_read_swe_bench(bytes_t text, swe_bench_visit_t *visit, void *context, fault_t *fault);
