/* Chooses the commits and the tags that a tree's .git has (history.h). These are the latest commits
 * that lead to the tree's own, as far back as `git describe` needs, and the tags that name them. */
#pragma once
#include "pack/scratch.h"

/* Starts as {0}. Each buffer has lines. */
typedef struct {
    buffer_t commits; /* Their ids, sorted. */
    buffer_t shallow; /* The ids of those whose parents are left out. */
    buffer_t tags;    /* As the file packed-refs has them. */
} ancestry_t;

/* `tags` is what `git show-ref --tags --dereference` printed, and `shallow` is the user's file of
 * that name. */
int ancestry_find(ancestry_t *self, const scratch_t *scratch, const char *commit, bytes_t tags,
                  bytes_t shallow, fault_t *fault);
void ancestry_free(ancestry_t *self);
