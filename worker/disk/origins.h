/* A layer and a build cache each have a record of the tree that they were built from, by which a
 * later cell knows what has changed since. Only cells read and write such records, in
 * reflex_cell/repository/origins.py. These are the paths in /sandbox that a slot must know. */
#pragma once

/* The slot names in this file which of the two records the cell is to write. */
#define ORIGINS_ORDER "origin"
#define ORIGINS "origins"
#define ORIGIN_OF_LAYER "layer"
#define ORIGIN_OF_CACHES "caches"
