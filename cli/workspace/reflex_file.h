/* Keeps a reflex's file in the workspace folder that matches its state: sandbox, verified or
 * quarantine. derived.c calls it when that state has changed. Content that the fleet lacks is never
 * lost: a file that is in the way is kept as NAME.py.1, and so on. */
#pragma once
#include "base/source_files.h"
#include "cli/listing.h"

/* Whether a version's file is in the wrong folder. It needs only the version's state and the hash
 * of its source, and asks the fleet nothing. */
bool reflex_file_is_misplaced(const char *root, bytes_t name, bytes_t state, bytes_t hash);

/* Moves or writes the reflex's files, and tells the user of each move. `versions` is the reflex's
 * history. */
int reflex_file_place(session_t *session, bytes_t name, const listing_t *versions, fault_t *fault);

/* If a file is at `path`, renames it to PATH.1, or to the next free number, and tells the user. */
int reflex_file_set_aside(const char *path, fault_t *fault);
/* Gives the draft at `path` a NAME.files/ that has just these files, and says so. */
int reflex_file_write_own_folder(const char *path, const source_files_t *files, fault_t *fault);
