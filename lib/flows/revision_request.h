/* Takes a request to revise a reflex: finds the source, the suite and the failed run, checks that
 * the caller may read them, and starts a build from them (flows/build.h). */
#pragma once
#include "store/submission.h"

typedef struct {
    int64_t token_id;
    role_t role;
    value_t reader; /* The caller, for may_read(). */
    /* Its `files` are those of the suite. With no source and no version, it is the run's version,
     * or else the newest. */
    program_t program;
    bytes_t goal;
    int64_t run_id; /* With no run and no goal, the latest failed run is mended. */
    int64_t tries;
} revision_request_t;

int revision_request(db_t *db, const revision_request_t *request, int64_t *ret_id, fault_t *fault);
