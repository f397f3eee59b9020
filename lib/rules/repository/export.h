/* The export job reads what a patch changes, for landing to commit. It is ordered as the patch's
 * survey is, with the base's tarball and the diff, and its inputs are {}. This module reads its
 * report and the one file that it saves. worker/python/reflex_cell/repository/export.py writes
 * both.
 *
 * The saved file has a record for each changed path, with the deletions first:
 *
 *     MODE SIZE PATH, a NUL, and SIZE bytes
 *
 * MODE is git's, in octal, and is 0 for a deletion. The bytes are what git stores for the file, or
 * the link's target. A cell has written all this, so nothing in it is trusted. */
#pragma once
#include "base/payload.h"
#include "rules/flow/task.h"

typedef struct {
    const char *unusable; /* Why the patch cannot be landed. There is then nothing else. */
    const char *tree;     /* The patched tree's hash, as the survey gives it. */
} export_report_t;

/* Says why a finished export job has nothing that can be committed. It is absent if the job's
 * `files` can be. */
bytes_t export_why_unusable(const task_t *task);

/* Gives the content of the saved file. `files` is the job's payload of that name. Returns -EBADMSG
 * if it is not what an export job saves. */
int export_load(const chunk_store_t *store, bytes_t files, buffer_t *out, fault_t *fault);

typedef enum {
    EXPORT_DELETED = 0,
    EXPORT_FILE = 0100644,
    EXPORT_EXECUTABLE = 0100755,
    EXPORT_LINK = 0120000,
} export_mode_t;

typedef struct {
    export_mode_t mode;
    const char *path; /* It is relative and clean text, and has no empty part, `.` or `..`. */
    bytes_t content;
} exported_file_t;

/* Takes the first record off `rest`, which the file then points into. Returns 1, or 0 at the end,
 * or -EBADMSG. */
int export_next(bytes_t *rest, exported_file_t *ret_file, fault_t *fault);
