/* Group commit, for the hot path: whatever arrives during one transaction goes into the next. There
 * is no timer, so a call to an idle broker starts at once. */
#pragma once
#include "broker/pool.h"

/* For a pool of one thread. It also tells the database that this broker is listening. */
pool_serve_t group_serve;
