/* The scheduler's threads that put questions to the model. A flow stores its question as a row. A
 * thread here claims the row, asks the model outside any transaction, and stores the answer, whose
 * news wakes the flow. So a slow model holds no lock. */
#pragma once
#include "store/db.h"

typedef struct question_pool question_pool_t;

/* If the settings name no model, the pool has no threads. */
int question_pool_start(const settings_t *settings, question_pool_t **ret_pool, fault_t *fault);
/* Gives up the questions that are being asked, which another scheduler may then claim. */
void question_pool_destroy(question_pool_t **self_p);

/* Wakes a thread to look for a question. */
void question_pool_nudge(question_pool_t *self);

/* Fails the questions that have had their time, so that nothing waits for them for ever. */
int question_pool_expire(db_t *db, fault_t *fault);
