/* Decides who may do what with a project's branch. store/trunk.h looks up the facts, so these
 * functions are pure. The table of operations keeps reverts to operators.
 *
 * Each returns 0, or -EPERM with a message that says what an operator could allow. */
#pragma once
#include "base/fault.h"
#include "base/vocabulary.h"

/* What a token has been granted on one project. */
typedef struct {
    bytes_t token, project; /* Their names. */
    role_t role;
    bool is_revoked;
    bool is_listed;     /* The project's `bots` or its `tokens` has the token. */
    bool lists_any_bot; /* The project's `bots` is not empty. */
    bool may_land;      /* The threshold of the bot that has the token's name. */
} rights_t;

/* Checks that the token may send the project patches, test its branch and see its queue. A test can
 * print the project's source, so all of those need the same grant. */
int rights_to_source(const rights_t *self, fault_t *fault);

/* Checks that the token may queue a patch of this bot for the branch, or take it out again. */
int rights_to_land(const rights_t *self, bytes_t bot, fault_t *fault);
