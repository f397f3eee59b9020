/* Finds a reflex's suite, and reads or replaces its test file. A suite is the payload of a tree
 * (base/tree.h), and an absent one has no files. The results last as long as the unit. */
#pragma once
#include "store/submission.h"

/* Gives the program the suite that was last run on its reflex, and that suite's environment unless
 * it has one. Returns false if there is no suite that this token may use. */
bool suite_recall(db_t *db, int64_t token_id, program_t *program);

/* Gives the text of the reflex's test file, which is absent if the suite has none. */
int suite_read(db_t *db, bytes_t suite, bytes_t reflex, bytes_t *ret_tests, fault_t *fault);
/* Gives the manifest of the suite with `tests` as the reflex's test file. */
int suite_replace(db_t *db, bytes_t suite, bytes_t reflex, bytes_t tests, bytes_t *ret_manifest,
                  fault_t *fault);
