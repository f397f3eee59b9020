/* Prints the results of tests, for `reflex sandbox test`, `reflex result` and `reflex ci show`. */
#pragma once
#include <jansson.h>

#include "cli/view/run.h"

/* Prints one item of a report's `tests`, with its detail. */
void suite_print_test(const json_t *test);

/* Prints a finished test job, and returns its exit status. Also adds the job to the JUnit suites in
 * `junit`, unless that is NULL. */
int suite_show(const run_t *run, bool as_json, buffer_t *junit);
