/* Applies a job's mask (mask.h) to what its cell has left: the report, and the files to keep. The
 * slot calls this before it stores either. With a null mask, nothing is read or changed. */
#pragma once
#include "worker/secrets/mask.h"
#include "worker/slot/report.h"

/* Masks the error and the warnings. The output is stored earlier, and needs mask_json(). */
void results_mask_texts(const mask_t *mask, report_t *report);

/* Overwrites the secrets in the regular file at `path` below `folder_fd`, and warns in `report` if
 * there were any. Returns why the file must not be kept, or NULL if it may be. A file of over
 * `bytes_max` bytes is not read, and is left for the caller to refuse. */
const char *results_mask_file(const mask_t *mask, int folder_fd, const char *path,
                              int64_t bytes_max, report_t *report);
