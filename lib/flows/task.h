/* The rows of `task`: stores a flow's orders, and reads them back as finished tasks. What these
 * functions return lasts as long as the unit. */
#pragma once
#include "rules/flow/task.h"
#include "store/job.h"

/* Queues the orders' jobs and stores a task for each. `check` may be NULL. */
const queued_job_t *task_add_all(db_t *db, int64_t flow_id, job_owner_t owner, const char *check,
                                 const order_t *orders, size_t count);

/* Returns a flow's tasks, without reading their outputs. */
tasks_t task_load_all(db_t *db, int64_t flow_id);

/* Reads the task's output, and either decodes its report or compares it with what was expected. */
void task_read_output(db_t *db, task_t *task);

/* Queues a new job in place of each lost job whose check has no verdict yet. */
void task_retry_lost(db_t *db, int64_t flow_id, job_owner_t owner);

/* Cancels the flow's unfinished jobs, except the cached ones that another open flow waits for. */
void task_cancel_unshared(db_t *db, int64_t flow_id);
