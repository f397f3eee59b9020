/* Group commit, for the path of a plain run. One thread serves all submissions and workers' syncs,
 * and the calls that arrive during one transaction share the next. There is no timer, so a call to
 * an idle broker starts at once. */
#pragma once
#include "broker/pool.h"

/* This is the work of a pool that has one thread. That thread also writes the broker's heartbeat,
 * which tells the schedulers that a broker is listening for workers. */
pool_serve_t group_serve;
