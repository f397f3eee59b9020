/* A cgroup for a local fleet's worker, where systemd offers one: a transient scope that is
 * delegated to it. The worker knows the scope by its name, and changes no other cgroup.
 *
 * Only the worker goes there. The supervisor stays in the user's session, and so keeps the user's
 * systemd running after a logout. */
#pragma once
#include "cli/local/child.h"

/* Owns what a wrapped child points to. */
typedef struct {
    char *program, *unit;
    char **arguments, **environment;
} scope_t;

/* Changes `child` so that it starts in a new scope, with the same process id. If systemd will make
 * none, or REFLEX_CGROUP asks for something else, `child` stays as it is. */
void scope_wrap(scope_t *self, const settings_t *settings, child_t *child);
void scope_free(scope_t *self);
