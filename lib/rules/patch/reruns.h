/* Tells whether a patch is to blame for a regressed test, from more runs of that test on both
 * trees. Pure.
 *
 * The regressed tests are first run again without the others, which is quick. But a test that needs
 * another test fails alone on any tree, and a test that another one spoils passes alone. So where
 * the runs alone all contradict the first run, the whole suite is run again. */
#pragma once
#include "rules/patch/regressed.h"

/* Sets the cause of each test that chance could account for. The cause may be that it is not known
 * yet, and checks/tests.c then orders the runs that are missing. */
void reruns_assign_causes(const tasks_t *jobs, regressed_t *regressed);

/* The rest is for a caller that counts the reruns by a rule of its own, as the landing queue does.
 */

typedef struct {
    const tasks_t *jobs;
    const command_report_t *base, *after; /* The first runs. */
    purpose_t purpose_after;
    const pairing_t *pairing; /* It pairs the tests of those two. */
    bool has_own_tests;       /* `after` ran the patch's tests, and not the base's. */
    pairing_t *by_job; /* Each pairs a rerun with its first run. It is made when a name varies. */
} reruns_t;

reruns_t reruns_open(const tasks_t *jobs, const regressed_t *regressed);
void reruns_close(reruns_t *self);

bool reruns_can_run_alone(const reruns_t *self, const regressed_test_t *test);
/* Returns how the test came out in a rerun on this tree. The job must have all its results. */
test_result_t reruns_result(reruns_t *self, const task_t *job, which_tree_t tree,
                            const regressed_test_t *test);
