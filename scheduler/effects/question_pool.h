/* Threads that put the questions of the outbox to the model. */
#pragma once
#include "store/db.h"

typedef struct question_pool question_pool_t;

/* With no model in the settings, it has no thread. */
int question_pool_start(const settings_t *settings, question_pool_t **ret_pool, fault_t *fault);
/* Questions that are being asked are left to another scheduler. */
void question_pool_destroy(question_pool_t **self_p);

/* There may be a question. */
void question_pool_nudge(question_pool_t *self);

/* Gives up those that have had their time, so that nothing waits for them. */
int question_pool_expire(db_t *db, fault_t *fault);
