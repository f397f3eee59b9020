/* Tasks, which are tests that operators keep from bots. hidden_task.c has the handlers of task.*,
 * and this is what patch.submit needs of it. */
#pragma once
#include "broker/call.h"

/* Gives the request's `must_pass` as an array that lasts as long as the unit. */
int hidden_task_read_must_pass(call_t *call, json_t **ret_names);

/* Gives the id of the task that a new patch must meet, or 0 if there is none. That is the task of
 * the bot's `thresholds`, or else the one that the request names. Fails if the bot has no attempt
 * left. The caller must hold the lock of `bot`, which is a row of bot_lock.sql. */
int hidden_task_admit(call_t *call, row_t bot, const json_t *thresholds, int64_t *ret_id);
