/* Writes the derived files of a workspace, for derived.c and history.c. Each file is replaced
 * whole, and `inside` is its path in the workspace. */
#pragma once
#include "cli/listing.h"

int writing_file(const session_t *session, const char *inside, bytes_t content, fault_t *fault);

/* Writes a JSON array with an item on each line. Each item has only `fields`, unless that is NULL.
 * The fleet's list only ever grows, so an existing file with items that the fleet lacks is set
 * aside. The two `keys` tell items apart. */
int writing_list(const session_t *session, const char *inside, const listing_t *listing,
                 const char *const *fields, const char *const keys[2], fault_t *fault);
