/* A folder as git's commits have it. Nothing here writes to the repository. */
#pragma once
#include "pack/contents.h"

/* Starts as {0}. */
typedef struct {
    git_repository *repository; /* NULL for a plain folder */
    char *prefix;               /* the folder's path in it: empty, or with a slash at its end */
} place_t;

/* `folder` is a real path. One that git tracks nothing in is plain, whatever it lies in. */
int place_open(place_t *self, const char *folder, fault_t *fault);
void place_close(place_t *self);

int commit_list(const place_t *place, const char *revision, contents_t *contents, fault_t *fault);
/* As `git diff --binary --relative` would. */
int commit_diff(const place_t *place, const char *base, const char *head, int fd, fault_t *fault);
