/* Finds where a folder lies in a git repository, if it lies in one, and resolves a revision there.
 * Every mode of reflex-pack begins with this. */
#pragma once
#include "pack/git.h"

/* Starts as {0}. */
typedef struct {
    const char *folder;
    /* The folder that has the objects. For a plain folder, this and the strings below are NULL. */
    char *git_folder;
    char *own_git_folder; /* The folder that has the index, which differs in a linked worktree. */
    char *hash_name;      /* "sha1" or "sha256" */
    char *prefix; /* the folder's path in the repository: empty, or with a slash at its end */
    char *id;     /* of the revision that it was opened at; NULL if there is none such */
    bool is_bare;
} place_t;

/* `folder` is a real path. A folder in which git tracks nothing is plain, even inside a
 * repository. */
int place_open(place_t *self, const char *folder, const char *revision, fault_t *fault);
void place_close(place_t *self);

/* Fails unless the place has the revision that it was opened at. */
int place_check_revision(const place_t *self, const char *revision, fault_t *fault);

/* Whether `folder` is the top of a working tree, as a submodule is once it is checked out. */
bool place_is_top(const char *folder);
/* Tells the user that the submodule at `path` is sent without its files. */
void place_note_empty(const char *path);
