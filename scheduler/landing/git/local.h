/* What the parts of a mirror share: its state, and the way to run git in its own repository.
 * mirror.h is the interface, and each .c file of this folder that has no header is a part of it. */
#pragma once
#include "scheduler/landing/git/folder.h"
#include "scheduler/landing/git/remote.h"

/* The time of a commit that is never pushed. It is late in this century, since git walks the newest
 * commits first, and so finds the base of two such commits without reading the history. */
#define SCAFFOLD_TIME "4000000000 +0000"

struct mirror {
    folder_t folder;
    runner_t runner;
    remote_t remote;
    char *named_branch; /* It is NULL if the project names none. */
    char *branch;       /* It is NULL until a fetch has worked. */
    int64_t repo_mb;
};

/* Takes `text` as an id if it is one, with or without a newline after it. */
bool object_id_parse(bytes_t text, object_id_t *ret_id);

/* Runs a command that reads `commits`, which may be NULL. It runs nothing, and returns -ENOENT, if
 * one of them is no id. Like runner_run(), it leaves the command's status to the caller. */
int local_try(mirror_t *self, command_t command, const char *const *commits, answer_t *ret_answer,
              fault_t *fault);
/* Writes the fault for such a command that has failed. Unless the mirror merely lacks one of
 * `commits`, nothing but damage explains that, and so the repository is removed. */
int local_explain(mirror_t *self, const char *const *commits, const answer_t *answer,
                  fault_t *fault);
/* As local_try(), for a command that must succeed. */
int local_run(mirror_t *self, command_t command, const char *const *commits, answer_t *ret_answer,
              fault_t *fault);
/* As local_run(), for a command whose output is one id. */
int local_ask_id(mirror_t *self, command_t command, const char *const *commits, object_id_t *ret_id,
                 fault_t *fault);

/* Returns 1 if the mirror has the commit, and 0 if it does not. */
int local_has_commit(mirror_t *self, const char *commit, fault_t *fault);
/* Whether git's complaints are those that a damaged repository brings. */
bool local_shows_damage(const answer_t *answer);
