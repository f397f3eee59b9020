/* The queue's check `tests` runs the suite on a candidate and on its parent. It fails the candidate
 * for a test that the candidate is to blame for (failed_tests.h), and for a gap that no person has
 * approved (rules/patch/gaps.h). Pure. */
#pragma once
#include "rules/flow/check.h"

/* The verdict's evidence has `tests`, which show its failure, and `flaky`, which failed by chance.
 */
judge_t suite_judge;
/* For a candidate that has failed already, this only names the tests that its first run shows to be
 * worse off. It orders no rerun. */
judge_t suite_name_failures;
