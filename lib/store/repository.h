/* A repository is stored as the chunks of a tar stream (base/tarball.h). A handler checks one here
 * before it accepts work on it. */
#pragma once
#include "store/db.h"

/* Fails unless all the repository's chunks are stored, and add up to at most REFLEX_REPO_MB. */
int repository_check(db_t *db, bytes_t tarball, fault_t *fault);
