/* Words the commit that a landing makes: its author, and its message with the trailers that say on
 * whose word it landed. Pure. The same facts always give the same bytes, so that any lander can
 * make the same commit again. */
#pragma once
#include "base/bytes.h"

/* Mail can never be delivered to this domain, so no forge links the commit to somebody's account.
 */
#define COMMIT_EMAIL_DOMAIN "reflex-fleet.invalid"

/* What is not known, or does not apply, is absent. */
typedef struct {
    int64_t patch_id;
    int64_t judged_id; /* The patch itself, or its retest on the branch. */
    bytes_t bot;
    bytes_t text; /* The sender's own message. */
    bytes_t scrutiny, judged_tree;
    bytes_t approved_by, overruled_by, requested_by;
    bytes_t reverted_commit, revert_reason; /* These are set for a revert. */
} commit_facts_t;

typedef struct {
    buffer_t author, email, message;
} commit_words_t;

commit_words_t commit_words_of(const commit_facts_t *facts);
void commit_words_free(commit_words_t *self);
