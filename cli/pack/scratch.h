/* A temporary bare repository that borrows the objects of the user's. What git exports, compares or
 * merges there depends on those objects alone, and what git writes stays out of the user's way. */
#pragma once
#include "pack/place.h"

/* Starts as {0}. */
typedef struct {
    const place_t *place;
    char *folder;
    git_t git;
} scratch_t;

int scratch_open(scratch_t *self, const place_t *place, fault_t *fault);
void scratch_close(scratch_t *self);

/* Makes or replaces a file of the repository. */
int scratch_write(const scratch_t *self, const char *name, bytes_t content, fault_t *fault);
/* Lets git read a copy of the user's index even if that is split, and has its bulk elsewhere. */
int scratch_link_shared_indexes(const scratch_t *self, fault_t *fault);

/* Fetches what a partial clone lacks of the files that differ between two revisions, under
 * `prefix`. Without `from`, that is all the files of `to`. */
int scratch_fetch(const scratch_t *self, const char *from, const char *to, const char *prefix,
                  fault_t *fault);
