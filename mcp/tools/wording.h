/* Words the results of tests and checks for a model. Only what did not pass is told at length, and
 * each list is cut short, since all of it takes room in the model's context. */
#pragma once
#include <jansson.h>

#include "proto/run.h"

/* Appends the name and the end of the detail of each test that has failed. `tests` is an array of
 * objects with `name`, `outcome` and `detail`. */
void wording_add_failed_tests(buffer_t *out, const json_t *tests);
/* Appends what came of a reflex's suite, whose job has the outcome `ok`, and the next step. */
void wording_add_suite(buffer_t *out, const run_t *run);

/* Appends the verdicts under `key` in a reply about a promotion or a patch, with its findings. */
void wording_add_verdicts(buffer_t *out, wire_t *subject, const char *key);
/* Appends each of an array of texts after `lead`, unless `out` has that text already. */
void wording_add_news(buffer_t *out, const char *lead, const json_t *texts);
