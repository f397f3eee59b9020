/* Stores the files that a job leaves in /sandbox with its result. The slot's thread calls it. */
#pragma once
#include "base/payload.h"
#include "worker/secrets/mask.h"
#include "worker/slot/report.h"

/* Stores every regular file in `folder`, which is "." or a name in /sandbox, and adds it to
 * `manifest`; what is left out gets a warning. Call it only once the cell's processes are dead, so
 * that nothing changes underneath. `setting` is the name of the limit `bytes_max`. */
int saved_files_collect(int sandbox_fd, const char *folder, int64_t bytes_max, const char *setting,
                        const mask_t *mask, const chunk_store_t *store, buffer_t *manifest,
                        report_t *report, fault_t *fault);
