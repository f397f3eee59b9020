/* Uploads the files that travel with a job besides its source: a suite, an environment, or a
 * service's modules. Each bundle is a tree (base/tree.h). */
#pragma once
#include "cli/targets.h"

/* Gives each target its suite, with the other files of tests/reflex/. */
int bundles_attach_suites(session_t *session, targets_t *targets, fault_t *fault);

/* Repeats each target once for each environment in `names`, a list with commas, and gives each copy
 * its environment's files. Returns the number of environments, which is 0 if `names` is NULL. */
int bundles_attach_environments(session_t *session, targets_t *targets, const char *names,
                                fault_t *fault);

/* Makes a tree of a folder's files, without suites, hidden files and compiled Python. */
int bundles_load_folder(session_t *session, const char *given, buffer_t *payload, fault_t *fault);
/* Does the same for a folder of tests, and so keeps the files that are named like suites. */
int bundles_load_tests(session_t *session, const char *given, buffer_t *payload, fault_t *fault);
