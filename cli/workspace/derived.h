/* The files of a workspace that only repeat what the database holds. Each is replaced whole. */
#pragma once
#include "cli/session.h"

/* Those that are about every reflex. */
enum {
    DERIVED_TRUST = 1,
    DERIVED_CHANGELOG = 2,
    DERIVED_RUN_LOG = 4,
    DERIVED_ALL = 7,
};

/* After a command has changed a reflex: puts its file in place, writes its history and performance
 * unless `name` is absent, and then the files in `shared`. Outside a workspace it does nothing. The
 * change itself stands, so a failure is only noted. */
void derived_follow(session_t *session, bytes_t name, unsigned shared);

/* All of that for every reflex. Returns their number. */
int derived_rebuild(session_t *session, fault_t *fault);
