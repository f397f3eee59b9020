/* A lander is the thread that works on one claimed project. It fetches the branch when that is due,
 * and otherwise does what rules/landing/queue.h decides. It alone talks to the project's remote.
 *
 * Whatever fails is tried again after a pause that grows, and is meanwhile shown as the project's
 * `trouble`. No landing is dropped for it. */
#pragma once
#include "scheduler/landing/claim.h"
#include "scheduler/landing/mirror_folder.h"

/* Works until the claim is over, or the project needs no lander. In that case it releases the
 * claim, and returns true. */
bool lander_run(claim_t *claim, mirror_folder_t *folder);
