/* The few database connections that all of a scheduler's landers share. A lander borrows one for a
 * unit and never runs git meanwhile, so any number of hung remotes hold no connection. */
#pragma once
#include "store/db.h"

typedef struct connections connections_t;

int connections_new(const settings_t *settings, connections_t **ret_connections, fault_t *fault);
void connections_destroy(connections_t **self_p);

/* Waits until a connection is free. */
db_t *connections_borrow(connections_t *self);
/* Ends the unit as db_finish() does, and gives the connection back. Every failure that may pass
 * comes out as -EAGAIN, so that the caller can tell it from a failure of git. */
int connections_finish(connections_t *self, db_t *db, int status, fault_t *fault);
