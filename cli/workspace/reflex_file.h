/* Keeps a reflex's file in the folder of its state. No content that the fleet lacks is ever lost: a
 * file that is in the way is kept as NAME.py.1 and so on. */
#pragma once
#include "cli/listing.h"

/* A quick look, for a version of which only the state and the source's hash are known. */
bool reflex_file_is_misplaced(const char *root, bytes_t name, bytes_t state, bytes_t hash);

/* `versions` is the reflex's history. Tells the user of each move. */
int reflex_file_place(session_t *session, bytes_t name, const listing_t *versions, fault_t *fault);

/* Frees `path`, if a file is there. */
int reflex_file_set_aside(const char *path, fault_t *fault);
