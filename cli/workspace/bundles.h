/* The files of a workspace that travel with a job, as trees. */
#pragma once
#include "cli/targets.h"

/* Gives each target its suite, with the other files of tests/reflex/. */
int bundles_attach_suites(session_t *session, targets_t *targets, fault_t *fault);

/* Repeats each target for each of the environments in `names`, which commas separate. Returns how
 * many those are: 0 if `names` is NULL. */
int bundles_attach_environments(session_t *session, targets_t *targets, const char *names,
                                fault_t *fault);

/* All in a folder but suites and what is hidden or compiled. */
int bundles_load_folder(session_t *session, const char *given, buffer_t *payload, fault_t *fault);
