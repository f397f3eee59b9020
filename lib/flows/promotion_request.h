/* Takes a request for a promotion: stores the source, finds its suite, and starts the flow unless
 * an earlier promotion answers the request. */
#pragma once
#include "store/submission.h"

typedef struct {
    int64_t token_id;
    role_t role;
    program_t program; /* Its `files` are those of the suite. */
    bytes_t summary;
    int64_t threat_intensity, security_level;
    json_t *terms;    /* The scrutiny and its thresholds (rules/evidence/scrutiny.h). */
    int64_t replay;   /* How many real inputs to compare the two versions on, or 0. */
    bool asks_person; /* A person must decide, whatever the token's role. */
    /* These three come with --force. */
    const array_t *skips; /* The names of the stages to skip. */
    bytes_t force_reason;
    class_t class; /* It may be CLASS_NONE. */
} promotion_request_t;

/* Returns 1, with the id of the promotion that has verified this content or of an equal one that is
 * under way. Otherwise it starts a promotion and returns 0. */
int promotion_request(db_t *db, const promotion_request_t *request, int64_t *ret_id,
                      fault_t *fault);
