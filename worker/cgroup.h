/* The cgroups that limit the cells' memory, of version 1 or 2. main.c makes the worker's tree,
 * always beneath the cgroup that the worker started in, and slot/zygote.c adds a cgroup for each
 * zygote:
 *
 *     OWN/reflex-worker-XXXXXX/    the worker's to manage
 *         zygote-XXXXXX/           a zygote and its one cell
 *
 * Cells are born in their zygote's, because moving a process between cgroups costs more than a run.
 */
#pragma once
#include "base/account.h"

typedef struct cgroup cgroup_t;

/* Call this before any thread exists, and before becoming `owner`. It leaves a small process
 * behind, with the caller's privileges, which removes the tree once the worker is gone, however
 * that came about. It returns -EINVAL for a bad setting. Any other failure says why there is no
 * cgroup. */
int cgroup_new(const settings_t *settings, account_t owner, cgroup_t **ret_cgroup, fault_t *fault);
void cgroup_destroy(cgroup_t **self_p);
const char *cgroup_kind(const cgroup_t *self);

/* A worker that has no cgroup to manage uses these to read how many processes the kernel has killed
 * for memory in the cgroup that the worker is in. If there is no such count, opening gives -1 and
 * reading gives 0. */
int cgroup_open_own_kills(void);
int64_t cgroup_read_kills(int kills_fd);

/* The cgroup of one zygote of jobs, or of one resident. */
typedef struct memory_group memory_group_t;

/* A process joins by writing "0" to `*ret_join_fd`. */
int memory_group_new(const cgroup_t *cgroup, memory_group_t **ret_group, int *ret_join_fd,
                     fault_t *fault);
void memory_group_destroy(memory_group_t **self_p);
int memory_group_limit(memory_group_t *self, int64_t bytes, fault_t *fault);

typedef enum {
    SHORTAGE_NONE,
    SHORTAGE_OWN,   /* The group reached its own limit. */
    SHORTAGE_HOSTS, /* The host, or a cgroup above ours, ran out first. */
} shortage_t;

/* Returns whether the kernel has killed one of the group's processes for memory since the last
 * call, and why. */
shortage_t memory_group_shortage(memory_group_t *self);
