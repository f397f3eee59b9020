/* Creates, finds and removes workers' memory cgroups. Each worker makes one "tree" beneath the
 * cgroup that it was started in: a folder with a child cgroup for each zygote.
 *
 * The tree's folder stays locked with flock() while the worker, or the process that cleans up after
 * it, is alive. So a tree that is not locked is a leftover, which a new worker or the `reflex`
 * command may remove. */
#pragma once
#include "base/fault.h"

/* In cgroup version 2, a cgroup that passes a controller to its children may hold no processes
 * itself. So the daemons move into a child cgroup of this name. */
#define CGROUP_DAEMONS_LEAF "reflex-daemons"

/* The systemd scope that a local fleet makes for its worker has a name that begins with this. */
#define CGROUP_SCOPE_PREFIX "reflex-fleet-worker-"
bool cgroups_is_fleets_scope(const char *path);

/* Finds the folder of this process's memory cgroup, and returns its cgroup version, 1 or 2. The
 * caller frees the path. */
int cgroups_find_own(char **ret_path, fault_t *fault);

/* Makes a tree in the folder `own`, and returns the descriptor that holds the tree's lock. The
 * caller frees the path. */
int cgroups_make_tree(const char *own, char **ret_path, fault_t *fault);
/* Kills any cells that are still in the tree, and removes it. Returns false if it could not be
 * removed. */
bool cgroups_remove_tree(const char *path);

/* Calls `visit` for each leftover tree beneath this process's cgroup. */
void cgroups_each_leftover(void (*visit)(void *context, const char *path), void *context);
