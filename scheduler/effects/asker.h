/* Threads that put the questions of the outbox to the model. */
#pragma once
#include "store/db.h"

typedef struct asker asker_t;

/* With no model in the settings, it has no thread. */
int asker_start(const settings_t *settings, asker_t **ret_asker, fault_t *fault);
/* Questions that are being asked are left to another scheduler. */
void asker_destroy(asker_t **self_p);

/* There may be a question. */
void asker_nudge(asker_t *self);

/* Gives up those that have had their time, so that nothing waits for them. */
int asker_expire(db_t *db, fault_t *fault);
