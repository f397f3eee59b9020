/* What an operator says of a task, in `reflex task add` or in a line of one of SWE-bench's files.
 * This module checks that before it is stored. Pure. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

#define TASK_IMPORT_ROWS_MAX 20000

/* Gives a new array of the names, without the white space around them and without repeats. Refuses
 * an item that is not a name. */
int task_read_names(const json_t *given, json_t **ret_names, fault_t *fault);

/* Refuses text that is plainly no patch. Only a job can tell whether a patch applies. */
int task_check_diff(bytes_t diff, fault_t *fault);

/* Reads JSON Lines with SWE-bench's fields, and ignores all other fields. Gives a new object with
 * {diff, must_pass, keep_passing} for each task's name, or refuses the first line with a mistake.
 */
int task_read_swe_bench(bytes_t text, json_t **ret_tasks, fault_t *fault);
