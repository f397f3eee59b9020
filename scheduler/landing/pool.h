/* A scheduler's landers. The main thread claims each project that asks for a lander, and starts a
 * thread for it, which lasts until the project has nothing left to do. So an idle project costs
 * nothing, and a remote that hangs holds up no other project's thread.
 *
 * The main thread also renews the claims, and passes the wakes on. */
#pragma once
#include "store/db.h"

typedef struct lander_pool lander_pool_t;

int lander_pool_start(const settings_t *settings, lander_pool_t **ret_pool, fault_t *fault);
/* Ends the landers' commands and gives up their claims, which another scheduler may then take. */
void lander_pool_destroy(lander_pool_t **self_p);

/* Call this on news of flows, and several times in each lease. It is a unit of its own. */
int lander_pool_look(lander_pool_t *self, db_t *db, fault_t *fault);
