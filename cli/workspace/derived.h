/* Keeps a workspace's derived files up to date. These only repeat what the database holds: the
 * trust scores, the changelog, the run log, and each reflex's history and performance. A command
 * calls this module after it has changed something in the fleet. Each file is replaced whole. */
#pragma once
#include "cli/session.h"

/* These flags stand for the files that cover every reflex. */
enum {
    DERIVED_TRUST = 1,
    DERIVED_CHANGELOG = 2,
    DERIVED_RUN_LOG = 4,
    DERIVED_ALL = 7,
};

/* Call this after changing a reflex. Unless `name` is absent, it puts the reflex's file in its
 * folder and writes its history and performance. Then it writes the files in `shared`. Outside a
 * workspace it does nothing. The change in the fleet stands, so a failure here is only a note to
 * the user. */
void derived_follow(session_t *session, bytes_t name, unsigned shared);

/* Call this after making, seeing or cancelling the runs `ids`. It updates the run log and the trust
 * scores, and fetches only the runs that are new. A failure is only a note. */
void derived_follow_runs(session_t *session, const int64_t *ids, size_t count);

/* Call this after a job of one of the workspace's own reflexes. It writes the reflex's history,
 * unless the history already has this version, whose source has the SHA-256 `hash`. */
void derived_follow_version(session_t *session, bytes_t name, bytes_t version, bytes_t hash);

/* Writes every derived file, for `reflex sync`. Returns the number of reflexes. */
int derived_rebuild(session_t *session, fault_t *fault);
