/* What a fleet leaves behind when it is killed. Its data is never among that. */
#pragma once
#include "cli/local/layout.h"

typedef struct {
    bool removes;
    /* `kind` is process, shared_memory, folder, file or cgroup. May be NULL. */
    void (*report)(void *context, const char *kind, const char *name, bool is_gone);
    void *context;
} sweep_t;

/* Of this folder's fleet, unless it is up. The caller has the turn. */
void leftovers_of_fleet(const layout_t *layout, const sweep_t *sweep);
/* Of any dead worker that was started in our cgroup. */
void leftovers_of_workers(const sweep_t *sweep);

/* What tells a process from every other that has had its id, or will. NULL if it has ended. The
 * caller frees it. */
char *leftovers_process_identity(pid_t pid);
