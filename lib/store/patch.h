/* A patch's verdict, and all that follows from one. `patch` is a row of patch_lock.sql. */
#pragma once
#include "rules/patch/judge.h"
#include "store/db.h"

/* The gate's. */
void patch_conclude(db_t *db, row_t patch, const judgment_t *judgment);

/* A person's, on one that waits. */
void patch_decide(db_t *db, row_t patch, bool approved, int64_t token_id, bytes_t reason);
