/* The patch gate takes a patch through the checks of rules/patch/checks.def, stores what they
 * found, and lets the bot's policy learn from the verdict. rules/patch/facts.h gives the overview.
 *
 * Users see a patch that has passed as `accepted`, one that has failed as `rejected`, and one that
 * was not judged as `invalid`. */
#pragma once
#include "flows/flow.h"

extern const flow_type_t patch_flow;
