/* Puts a version of a reflex in quarantine, where it may not run. A person asks for that through
 * the broker, and store/ledger.c does it after a streak of failures. */
#pragma once
#include "store/db.h"

/* Quarantines a version, with an audit entry and a notification. A `token_id` of 0 means that the
 * fleet decided. Returns false if the version was quarantined already. */
bool quarantine_version(db_t *db, int64_t version_id, int64_t token_id, bytes_t reason);
