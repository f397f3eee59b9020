/* The live output of a command's shards. */
#pragma once
#include "cli/batch.h"

/* Until all the batch's jobs have ended. If there are several, each line begins with its shard.
 * With --json it all goes to standard error. */
int shards_follow(const batch_t *batch);
