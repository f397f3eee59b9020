/* Writes a reflex's folder in reflex_sandbox/history/, which has each version's source and diff,
 * and versions.json. derived.c is the only caller. */
#pragma once
#include "cli/listing.h"

/* Whether the folder has this version, whose source has the SHA-256 `hash`. */
bool history_has(const session_t *session, bytes_t name, bytes_t version, bytes_t hash);

/* Writes what the folder lacks. `versions` is the reflex's history. */
int history_write(session_t *session, bytes_t name, const listing_t *versions, fault_t *fault);
