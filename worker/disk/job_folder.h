/* The folder that takes all that one cell writes, and the watch on its size. Only one slot's thread
 * uses it.
 *
 *     upper/   what the cell has written in /sandbox, which is an overlay (cell/overlay.h)
 *     work/    the overlay's own
 *     tmp/     the cell's /tmp
 *
 * A user without privilege cannot give a folder a quota. So the size is measured while the cell
 * runs: often when the disk's free space says that the limit may be near, and otherwise seldom. */
#pragma once
#include "worker/disk/work_folder.h"

typedef enum {
    DISK_WITHIN_LIMIT,
    DISK_PAST_LIMIT,
    DISK_FULL, /* Less than the reserve is free, which need not be this job's doing. */
} disk_use_t;

typedef struct {
    work_folder_t *parent; /* NULL if there is no folder. */
    uint64_t id;
    int fd;
    int64_t bytes_max, reserve_bytes;
    disk_use_t use; /* This stays as it is once it is not DISK_WITHIN_LIMIT. */

    measurement_t measurement;
    int64_t bytes, free_bytes; /* as of the last measurement's start */
    int64_t deleted_bytes;     /* in open files, at that time */
    int64_t started_ms, earliest_ms, latest_ms;
} job_folder_t;

/* HOME is this folder of /sandbox. */
#define JOB_FOLDER_HOME "home"

#define DISK_FULL_TEXT \
    "the disk of its worker's REFLEX_WORK_DIR is full; make room there, or lower REFLEX_LAYERS_MB"

/* Returns false if a job that started now would at once be stopped with DISK_FULL. */
bool job_folder_has_room(const work_folder_t *parent, const settings_t *settings);

/* `self` starts as {0}. */
int job_folder_make(job_folder_t *self, work_folder_t *parent, const settings_t *settings,
                    fault_t *fault);
/* Moves the folder to the trash. */
void job_folder_discard(job_folder_t *self);

/* Call it every JOB_FOLDER_WATCH_MS while the cell runs. It never waits, and it returns `use`.
 * The cell's processes descend from `ancestor`. */
#define JOB_FOLDER_WATCH_MS 50
disk_use_t job_folder_watch(job_folder_t *self, pid_t ancestor);
/* Call it when the cell has ended. A job that wrote much since it was last measured is measured
 * again, so that a quick job is held to the limit too. */
disk_use_t job_folder_finish(job_folder_t *self);
