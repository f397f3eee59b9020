/* The hidden tests of a task: the two jobs that run them, and what those show. Pure.
 *
 * One job lays the tests over the patched tree, and decides. The other lays them over the base. The
 * code that they judge can read them, and can put them in anything that its job reports. So only
 * operators may read these jobs, and nothing that is returned here may reach a bot, except for
 * `passed` and the claimed functions. worker/python/reflex_cell/repository/hidden/ is the job. */
#pragma once
#include "rules/patch/facts.h"

/* Orders the jobs, if the patch has a task and they have not been ordered. */
void hidden_order(const facts_t *facts, ruling_t *ruling);

/* Whether the patched tree's job has met a fault of its worker before it began. */
bool hidden_could_not_start(const facts_t *facts);

/* Returns a new object for operators, or NULL if the tests have not run. It has `passed`, the
 * `reason` for a failure, the `unmet` tests, `passed_on_base`, and the ids `job` and `base_job`. */
json_t *hidden_result(const facts_t *facts);

/* If the hidden tests have passed, returns the changed functions that were entered on the base by
 * those which failed there. The array is new, and each item is PATH::NAME. */
json_t *patch_claimed_functions(const facts_t *facts);
