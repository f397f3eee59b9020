/* Words why a landing has not landed: what it clashes with, what shows that, and what to do next.
 * Pure. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"

/* A failure that the lander has found has one of these as its `cause`. A failure that the landing's
 * jobs have found has none. */
#define CAUSE_CONFLICT "conflict"
#define CAUSE_AMBIGUOUS "ambiguous" /* It merges, but perhaps in the wrong place. */
#define CAUSE_PRESENT "present"     /* The parent has the change already. */
#define CAUSE_UNFIT "unfit"         /* No commit is to blame, and `summary` is the whole reason. */

typedef struct {
    int64_t patch_id;
    bool is_revert;
    const json_t *failure;    /* It is {cause, summary, tests, paths}, and any may be missing. */
    const char *clash_commit; /* It is NULL if no commit is known to be the one. */
    int64_t clash_patch_id;   /* It is 0 for a commit from outside the queue. */
    bool is_clash_a_revert;
} reason_facts_t;

/* The first is for a landing that has failed, and the second for one that the fleet could not
 * judge. The caller frees the result. */
buffer_t reason_for_failure(const reason_facts_t *facts);
buffer_t reason_for_doubt(const reason_facts_t *facts);
