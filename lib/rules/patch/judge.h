/* The patch gate: a pure function from a case to a verdict, or to jobs to run before it is asked
 * again. docs/patches.md has the rules. */
#pragma once
#include "rules/patch/case.h"

#define PATCH_ACCEPTED "accepted"
#define PATCH_REJECTED "rejected"
#define PATCH_INVALID "invalid"
#define PATCH_WAITING "awaiting_approval"

typedef struct {
    purpose_t purpose;
    int64_t round;
    json_t *inputs;
    bool is_stale; /* the shared job for it will not do, and this one is to take its place */
} case_order_t;

/* Starts as {0}. */
typedef struct {
    case_order_t *orders;
    size_t order_count;

    const char *verdict; /* NULL while there are orders */
    bool is_blameless;   /* the verdict says nothing of the patch */
    json_t *reasons;
    json_t *summary, *lists; /* as findings.h has them; the first also has `reasons` and `hunk` */
} judgment_t;

void judgment_free(judgment_t *self);

void judge_patch(const case_t *known, judgment_t *judgment);
/* For a case that the fleet cannot take further. */
void judge_give_up(const case_t *known, const char *why, judgment_t *judgment);
