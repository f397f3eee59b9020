/* Fetches a patch and prints its verdict, as text or as JSON, for the `patch` commands and those
 * that approve and deny. */
#pragma once
#include "cli/invocation.h"

/* How long to wait before a patch is shown. */
typedef enum {
    PATCH_AS_IT_IS,
    PATCH_ONCE_JUDGED,
    PATCH_ONCE_FINAL, /* after a person has decided, if one must */
} patch_wait_t;

/* Returns the exit status for the patch's verdict. With `in_full`, also shows the patch's diff. */
int patch_show(invocation_t *invocation, int64_t id, patch_wait_t wait, bool in_full);
/* Shows the verdict of a patch that was sent with --land, and waits for its landing. Returns the
 * exit status for the landing if the patch is accepted, and otherwise that for the verdict. */
int patch_show_landed(invocation_t *invocation, int64_t id);
