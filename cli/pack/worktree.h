/* Asks git which paths of one working tree are tracked, untracked or ignored, so that folder.c
 * knows what to send. A submodule needs a worktree_t of its own. */
#pragma once
#include "pack/git.h"

typedef struct worktree worktree_t;

typedef enum {
    PATH_IGNORED,
    PATH_UNTRACKED,
    PATH_TRACKED, /* A folder is tracked if anything in it is. */
    PATH_SUBMODULE,
    PATH_REPOSITORY, /* another repository, which is no submodule */
} path_status_t;

/* It borrows `folder`. */
int worktree_new(const char *folder, worktree_t **ret_worktree, fault_t *fault);
void worktree_destroy(worktree_t **self_p);

/* `path` is relative to the folder that worktree_new() was given. This goes by git's index alone,
 * and returns PATH_UNTRACKED for whatever that lacks. */
path_status_t worktree_find_tracked(worktree_t *self, const char *path, bool is_folder);
/* Says more of such a path. At the first call, git walks the whole tree. */
int worktree_find_other(worktree_t *self, const char *path, bool is_folder,
                        path_status_t *ret_status, fault_t *fault);
