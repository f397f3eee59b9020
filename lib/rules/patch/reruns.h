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
