/* What git makes of the paths in one working tree. It says nothing of those in a submodule. */
#pragma once
#include "pack/git.h"

typedef struct worktree worktree_t;

typedef enum {
    PATH_IGNORED,
    PATH_UNTRACKED,
    PATH_TRACKED, /* of a folder: something in it is */
    PATH_SUBMODULE,
    PATH_REPOSITORY, /* another repository, which is no submodule */
} path_status_t;

int worktree_new(const char *folder, worktree_t **ret_worktree, fault_t *fault);
void worktree_destroy(worktree_t **self_p);

/* Paths start at the worktree's folder. */
path_status_t worktree_find(const worktree_t *self, const char *path, bool is_folder);
