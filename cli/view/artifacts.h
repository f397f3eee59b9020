/* Serves --artifacts, which `reflex ci` and `reflex ci show` share. */
#pragma once
#include "cli/invocation.h"

static const option_t option_artifacts = {
    "artifacts", "DIR", "save the files that reflex.yaml's `artifacts` name here"};

/* Fails if the option's folder cannot be used, so that the user learns that before the run. */
int artifacts_check_folder(invocation_t *invocation);
/* Saves the artifacts of a run that has ended, if the option was given. `run` is a reply of
 * ci.get. */
int artifacts_save(invocation_t *invocation, wire_t *run);
