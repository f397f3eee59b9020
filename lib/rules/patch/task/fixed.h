/* The fixed tests: those that failed on the base and pass with the patch. Pure.
 *
 * A test that is flaky on the base is not fixed, so the candidates are run there again. Nor is a
 * test that passes only because the patch has edited it. */
#pragma once
#include "rules/patch/facts.h"

/* Orders the reruns on the base, if they are due. */
void fixed_order_reruns(const facts_t *facts, ruling_t *ruling);

/* Returns a new array of the fixed tests' names. */
json_t *patch_fixed_tests(const facts_t *facts);

/* Returns how many tests fail on the base, apart from those that have proved flaky. */
size_t fixed_count_failing(const facts_t *facts);

/* Whether the patch has edited this test of the patched run, and the base's version of the test
 * does not pass on the patched code. */
bool fixed_only_by_editing(const facts_t *facts, const char *name);
