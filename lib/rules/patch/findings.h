/* What a patch's jobs have found, in the form in which users get it with the verdict. It can be
 * asked for at any point, and leaves as null what is not known by then. Pure. */
#pragma once
#include "rules/bot/limits.h"
#include "rules/patch/facts.h"

/* How each measure has changed with the patch. One that is not known, or not measured, is NAN. */
void findings_delta(const facts_t *facts, double delta[MEASURE_COUNT]);

/* Returns {delta, breaches, regressions}: those changes, and the thresholds that they are past. */
json_t *findings_measures(const facts_t *facts);

/* Returns those and {reasons, before, after, roi_source, details, warnings, jobs, hunk}. Its size
 * is bounded, so `details` has only the first few regressed tests. */
json_t *findings_summary(const facts_t *facts);

/* Returns {new_failures, new_errors, flaky, unsteady, base_test_failures, removed_tests,
 * renamed_tests, changed}. These lists are whole, however long. */
json_t *findings_lists(const facts_t *facts);
