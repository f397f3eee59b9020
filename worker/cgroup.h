/* Memory cgroups, of version 1 or 2, always beneath the worker's own:
 *
 *     OWN/reflex-worker-XXXXXX/    the worker's to manage
 *         zygote-XXXXXX/           a zygote and its one cell
 *
 * Cells are born in their zygote's, because moving a process between cgroups costs more than a run.
 */
#pragma once
#include "base/account.h"

typedef struct cgroup cgroup_t;

/* Before any thread exists, and before becoming `owner`. It leaves a small process behind, with
 * today's privileges, that removes the tree once the worker is gone, however that came about.
 * Returns -EINVAL for a bad setting; any other failure says why there is no cgroup. */
int cgroup_new(const settings_t *settings, account_t owner, cgroup_t **ret_cgroup, fault_t *fault);
void cgroup_destroy(cgroup_t **self_p);
const char *cgroup_kind(const cgroup_t *self);

/* For a worker that has no cgroup to manage: the kernel's count of the processes that it has killed
 * for memory in the cgroup that the worker is in. Opening gives -1, and reading 0, if there is
 * none. */
int cgroup_open_own_kills(void);
int64_t cgroup_read_kills(int kills_fd);

typedef struct memory_group memory_group_t;

/* A process joins by writing "0" to `*ret_join_fd`. */
int memory_group_new(const cgroup_t *cgroup, memory_group_t **ret_group, int *ret_join_fd,
                     fault_t *fault);
void memory_group_destroy(memory_group_t **self_p);
int memory_group_limit(memory_group_t *self, int64_t bytes, fault_t *fault);

typedef enum {
    SHORTAGE_NONE,
    SHORTAGE_OWN,   /* at this group's limit */
    SHORTAGE_HOSTS, /* below it: the host, or a cgroup above ours, ran out */
} shortage_t;

/* Whether the kernel has killed one of its processes for memory since the last call. */
shortage_t memory_group_shortage(memory_group_t *self);
