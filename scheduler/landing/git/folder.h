/* The files of one mirror. Each mirror has a folder of its own, which only the scheduler's user can
 * enter, and which is locked with flock():
 *
 *     mirror-PROJECT-URL-N/   URL is a hash, and N tells apart the mirrors that are used at once.
 *         git/                The bare repository. It counts only while it has our configuration.
 *         tmp/                It is emptied whenever the mirror is opened.
 *         tidied              Its time is that of the last tidying.
 */
#pragma once
#include "scheduler/landing/git/runner.h"

/* Starts as FOLDER_NONE. The paths are absolute. */
typedef struct {
    int fd;
    char *parent, *repository, *temporary;
    bool has_repository;
} folder_t;

#define FOLDER_NONE ((folder_t){.fd = -1})

/* Makes or finds the folder in `parent`, and locks it. It asks `runner` whether to go on waiting.
 */
int folder_open(folder_t *self, const char *parent, int64_t project_id, const char *url,
                runner_t *runner, fault_t *fault);
void folder_close(folder_t *self);

/* Replaces the repository with an empty one. `hash_name` is "sha1" or "sha256". */
int folder_make_repository(folder_t *self, const char *hash_name, fault_t *fault);
void folder_remove_repository(folder_t *self);
/* Removes the locks and the unfinished packs that a killed git leaves. */
void folder_clear_leftovers(const folder_t *self);

/* Makes this the repository's only branch. With a NULL `name`, it has none. */
int folder_set_branch(const folder_t *self, const char *name, const char *commit, fault_t *fault);

/* Returns true at most once an hour. */
bool folder_take_turn_to_tidy(const folder_t *self);

/* As mirror_list_projects(). */
size_t folder_list_projects(const char *parent, int64_t **ret_ids);
/* Removes the mirrors that nobody has opened for a week, and those of a project unless its id is 0.
 * It leaves those that are locked. */
void folder_remove_unused(const char *parent, int64_t removed_project_id);
