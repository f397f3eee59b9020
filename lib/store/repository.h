/* A repository is stored as the chunks of a tar stream (base/tarball.h). A handler checks one here
 * before it accepts work on it. */
#pragma once
#include "store/db.h"

/* A token that may not read a repository is told the same as if the fleet lacked it. */
#define REPOSITORY_UNKNOWN \
    "the fleet has no such tree for this token; upload the repository again, and give the whole " \
    "`tree` that the upload returns"

/* Fails unless all the repository's chunks are stored, and add up to at most REFLEX_REPO_MB. */
int repository_check(db_t *db, bytes_t tarball, fault_t *fault);
