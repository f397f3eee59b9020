/* Writes a backup for `reflex backup`, and restores one for `reflex up --restore`. A backup is a
 * tar file with the database and the main memory, as they were at one instant:
 *
 *     production/     the main memory's files, if there are any
 *     secrets.key     the key to the secrets, if it is the fleet's own file
 *     reflex.dump     a pg_dump in the custom format
 *
 * The dump comes last, so that a file that was cut short is never taken for a whole one. */
#pragma once
#include "base/bytes.h"
#include "cli/local/layout.h"
#include "cli/local/supervisor.h"

typedef struct {
    const char *database_url;
    const char *pg_dump;        /* the program */
    const char *production_dir; /* or NULL */
    bytes_t secrets_key;        /* It may be absent. */
} backup_source_t;

typedef struct {
    int64_t bytes;
    bool has_main_memory;
} backup_summary_t;

/* Writes a backup to `path`, which only its owner can read. After a failure, any earlier file is
 * still there. */
int backup_write(const backup_source_t *source, const char *path, backup_summary_t *ret_summary,
                 fault_t *fault);

/* Makes a fleet's cluster and main memory from a backup, or its cluster from a plain pg_dump. A
 * failure leaves neither. `path` is absolute. */
int backup_restore(const layout_t *layout, const settings_t *settings, accounts_t accounts,
                   const char *path, fault_t *fault);
