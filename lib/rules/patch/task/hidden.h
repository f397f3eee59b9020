/* The hidden tests of a task: the two jobs that run them, and what those show. Pure.
 *
 * One job lays the tests over the patched tree, and decides. The other lays them over the base. The
 * code that they judge can read them, and can put them in anything that its job reports. So only
 * operators may read these jobs, and nothing that is returned here may reach a bot, except for
 * `passed` and the claims. worker/python/reflex_cell/repository/hidden/ is the job. */
#pragma once
#include "rules/patch/facts.h"

/* Orders the jobs, if the patch has a task and they have not been ordered. They wait for the check
 * `tests` if that must first show whether a changed file is a test. A cached job of the base that
 * did not finish is ordered again. */
void hidden_order(const facts_t *facts, ruling_t *ruling);

/* Whether either job was refused, or has met a fault of its worker before it began. */
bool hidden_could_not_start(const facts_t *facts);
/* Whether that is so, and the patch therefore does not count as one of its bot's attempts. */
bool hidden_returns_attempt(const facts_t *facts);

/* Returns a new object for operators, or NULL if the tests have not run. It has `passed`, the
 * `reason` for a failure, the `unmet` tests, `passed_on_base`, and the ids `job` and `base_job`. */
json_t *hidden_result(const facts_t *facts);

/* Returns a new object of inputs for the evidence job, which is empty unless the hidden tests have
 * passed. On a trusted base, `claimed` has the PATH::NAME of each changed function that a required
 * test entered as it failed there. On any other base, `claims_all` is true. */
json_t *hidden_claims(const facts_t *facts);
