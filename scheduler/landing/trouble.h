/* Writes a project's `trouble`, which tells `reflex queue` what holds the project up. The log says
 * when a spell of trouble begins and ends. */
#pragma once
#include "scheduler/landing/claim.h"

/* `trouble` is NULL if nothing holds the project up any more. */
int trouble_set(const claim_t *claim, const char *trouble, fault_t *fault);
/* Sets the trouble only if there is none, for a message that says less than a failure's does. */
int trouble_suggest(const claim_t *claim, const char *trouble, fault_t *fault);

/* A mirror does not know its project's name, so the commands that it advises say PROJECT. Returns
 * the fault with the name in that place. */
fault_t trouble_with_name(const fault_t *fault, const char *project);
