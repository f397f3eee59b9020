/* A patch and its verdict, as people and scripts see them. */
#pragma once
#include "cli/invocation.h"

typedef enum {
    PATCH_AS_IT_IS,
    PATCH_ONCE_JUDGED,
    PATCH_ONCE_FINAL, /* after a person has decided, if one must */
} patch_wait_t;

/* Returns its exit status. With `in_full`, also shows its diff. */
int patch_show(invocation_t *invocation, int64_t id, patch_wait_t wait, bool in_full);
