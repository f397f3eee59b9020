/* The fleet only ever moves a branch forward, but other people may rewind it, and later restore it.
 * This module keeps `landing.is_rewound` true of the commits that the branch has lost. */
#pragma once
#include "scheduler/landing/claim.h"
#include "scheduler/landing/mirror.h"

/* Call this with the tip that a fetch has found, before that is stored as the project's. */
int rewind_follow(const claim_t *claim, mirror_t *mirror, const char *tip, fault_t *fault);
