/* The folder on the worker's disk in which jobs in a repository work. Any thread may call these
 * functions.
 *
 *     REFLEX_WORK_DIR/worker-N/   the first of these that no other worker has locked
 *         jobs/ID/                what one cell writes (job_folder.h)
 *         kept/ID/                an unpacked tree, a layer or a build cache (disk_cache.h)
 *         trash/ID/               what a thread of this module has yet to remove
 *
 * A job may leave folders that are locked, or nested beyond any path's length. So rm and du do the
 * removing and the measuring, in a user namespace where modes do not stop them (cell/owner.h). */
#pragma once
#include <dirent.h>
#include <sys/types.h>

#include "base/settings.h"
#include "worker/channel.h"

#define WORK_FOLDER_ADVICE \
    "set REFLEX_WORK_DIR to a folder on a local file system such as ext4, XFS or Btrfs; in a " \
    "container, that is a volume"

#define WORK_FOLDER_TEMPORARY "/var/tmp"

typedef struct work_folder work_folder_t;

/* `parent` is REFLEX_WORK_DIR. If it is NULL, the folder is in /var/tmp and lasts only as long as
 * the worker. `program_fd` is reflex-cell, and is borrowed. What is in kept/ stays only if the same
 * program made it, since the host last started. */
int work_folder_new(const char *parent, int program_fd, work_folder_t **ret_folder, fault_t *fault);
/* Waits until the trash is empty. */
void work_folder_destroy(work_folder_t **self_p);

const char *work_folder_path(const work_folder_t *self);
int work_folder_fd(const work_folder_t *self);

/* Makes an empty folder in `area`, which is DISK_JOBS or DISK_KEPT. Returns its descriptor. */
int work_folder_add(const work_folder_t *self, const char *area, uint64_t *ret_id, fault_t *fault);
/* Moves such a folder to the trash, and returns at once. */
void work_folder_discard(work_folder_t *self, const char *area, uint64_t id);

/* Returns the bytes that are free on the disk, or 0 if it has almost no inodes left. */
int64_t work_folder_free_bytes(const work_folder_t *self);

/* Returns whether any job's folder or any trash is left, whose removal will free some space. */
bool work_folder_has_passing_files(const work_folder_t *self);

/* This is a filter for scandirat(). */
int is_not_hidden(const struct dirent *entry);

/* A run of du. It starts as MEASUREMENT_NONE. */
typedef struct {
    pid_t pid;
    int output_fd; /* This is readable once measurement_finish() will not wait. */
} measurement_t;

#define MEASUREMENT_NONE ((measurement_t){0, -1})

int measurement_start(measurement_t *self, const work_folder_t *folder, const char *area,
                      uint64_t id, fault_t *fault);
int measurement_finish(measurement_t *self, int64_t *ret_bytes, fault_t *fault);
void measurement_cancel(measurement_t *self);
