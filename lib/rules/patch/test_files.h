/* Which of the changed files are tests, to the checks of evidence and to hidden tests. Pure.
 *
 * A file's `role` errs towards calling it a test, which suits the checks that guard the tests. But
 * code that is taken for a test would escape the evidence. So where only a name speaks for a file,
 * the runs of the suite decide. */
#pragma once
#include "rules/patch/facts.h"

/* Whether its role is PATH_TEST, but the runs may yet show that it is code. */
bool test_files_may_be_code(const facts_t *facts, const changed_file_t *file);

/* Until the suite has run, this goes by the role alone. */
bool test_files_has(const facts_t *facts, const changed_file_t *file);
