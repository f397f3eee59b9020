/* Finds and removes what a killed fleet has left behind: processes, sockets, shared memory and
 * cgroups. It never touches the fleet's data. `reflex cleanup` calls it, and so does each start of
 * a local fleet. */
#pragma once
#include "cli/local/layout.h"

typedef struct {
    bool removes;
    /* This is called for each thing that is found, unless it is NULL. `kind` is process,
     * shared_memory, folder, file or cgroup. */
    void (*report)(void *context, const char *kind, const char *name, bool is_gone);
    void *context;
} sweep_t;

/* Finds the leftovers of this folder's fleet, unless that is up. The caller holds
 * layout_lock_data(). */
void leftovers_of_fleet(const layout_t *layout, const sweep_t *sweep);
/* Finds the cgroups of any dead worker that was started in our cgroup. */
void leftovers_of_workers(const sweep_t *sweep);

/* Returns the boot's id with the process's start time, which tells the process from any other with
 * the same id. Returns NULL if the process has ended. The caller frees the string. */
char *leftovers_process_identity(pid_t pid);
