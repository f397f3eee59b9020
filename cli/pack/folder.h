/* A folder as it is on disk. */
#pragma once
#include "pack/commit.h"

/* Leaves out what git ignores, caches, virtual environments, and the real paths in `excluded`,
 * which ends with NULL. With `for_building` it has its empty folders, and times that tell make what
 * is out of date. */
int folder_list(const place_t *place, char **excluded, bool for_building, contents_t *contents,
                fault_t *fault);
