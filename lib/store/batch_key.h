/* Checks a submission that has an idempotency key, for the broker's run.submit. A key names one
 * batch of runs. If the batch is sent again, it gets the runs of the first time, and adds the rest
 * if the first time was cut short. Any other batch with that key is refused. */
#pragma once
#include "store/submission.h"

/* Call this just after the submission has been enqueued. `is_last` says that no further part of its
 * batch follows. Returns -EEXIST if the key stands for another batch, and the unit must then be
 * rolled back. */
int batch_key_check(db_t *db, const submission_t *submission, bool is_last, fault_t *fault);
