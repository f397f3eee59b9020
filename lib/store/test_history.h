/* Keeps each test's result of the CI runs and the patches, for report.test_results and
 * report.flaky_tests. A flow calls this in the step that judges the tests.
 *
 * One run of a suite on one tree is one row, with an array for each of the tests' names, outcomes
 * and times. PostgreSQL compresses those and indexes none of them, so a large suite costs one
 * insert, and retention one delete. The views turn the arrays into rows. */
#pragma once
#include "rules/flow/check.h"
#include "store/db.h"

/* `tests` is a CI run's merged results: an array of {name, outcome, wall_ms}, which also have
 * `variant` if the run has a matrix. */
void test_history_add_ci_run(db_t *db, int64_t flow_id, const json_t *tests);

/* Stores the first run on the patched tree, with the tests that the gate found flaky. The base's
 * run is stored with the patch that ordered it. Storing a patch again changes nothing. */
void test_history_add_patch(db_t *db, int64_t flow_id, const facts_t *facts);
