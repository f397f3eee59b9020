/* A trunk is a project's branch, as those who send it work see it: whether there is one, who may
 * use it, and how a flow comes to wait for its tip. Only a scheduler's lander talks to the remote.
 */
#pragma once
#include "rules/project/rights.h"
#include "store/db.h"

typedef struct {
    int64_t project_id; /* It is 0 if there is no such project. */
    bytes_t project;    /* The project's name, which lasts as long as the unit. */
    bool has_url;
    int64_t owner_id; /* The token against which the jobs of the project's landings count. */
} trunk_t;

/* Locks the project with this name, so that its URL and its queue stay as they are. The locks of
 * flows and bots come before this one. */
int trunk_lock(db_t *db, bytes_t project, trunk_t *ret_self, fault_t *fault);
/* Fails unless the project has a URL. */
int trunk_check_url(const trunk_t *self, fault_t *fault);

rights_t trunk_rights(db_t *db, int64_t project_id, int64_t token_id);
/* Locks the project as trunk_lock() does, and fails unless the token may send work to it. */
int trunk_enter(db_t *db, bytes_t project, int64_t token_id, trunk_t *ret_self, fault_t *fault);

/* Fails unless the locked project has a URL, and one more flow may wait for its tip. */
int trunk_check_may_await(db_t *db, const trunk_t *self, fault_t *fault);
/* Has a flow take no step until the lander gives it a tree: the branch's tip for a patch or a CI
 * run, and a candidate for a landing. */
void trunk_await_lander(db_t *db, int64_t project_id, int64_t flow_id);
/* A patch or a CI run ends for this reason if it comes to take a step with no tree. */
#define TRUNK_IS_GONE "its project, or the project's URL, was removed before the branch was fetched"

/* Has a lander fetch once, so that `reflex queue` shows whether new settings work. It wakes the
 * lander, so call it last. */
void trunk_check_remote(db_t *db, int64_t project_id);

/* Has a lander look at the project. The lander's lock is the last of all, so call this last. */
void trunk_wake_lander(db_t *db, int64_t project_id);
