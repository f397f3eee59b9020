/* Questions for the model. Each is a row until a scheduler has the answer, or has given up. */
#pragma once
#include "store/db.h"

#define QUESTION_EXPLANATION "explanation" /* of a source */
#define QUESTION_SUMMARY "summary"         /* these two, of a promotion */
#define QUESTION_EDGE_CASES "edge_cases"
#define QUESTION_BUILD "build"
#define QUESTION_HEALTH "health" /* of a resident */

#define QUESTION_OVERDUE "no scheduler got an answer from the model in time"

/* Why nothing can be asked; or NULL. */
const char *question_obstacle(db_t *db);

/* Each returns a row with id, finished, answer and left_out. Asking takes `prompt`, and frees it.
 */
row_t question_ask(db_t *db, const char *purpose, int64_t subject_id, char *prompt);
row_t question_leave_out(db_t *db, const char *purpose, int64_t subject_id, const char *why);
row_t question_latest(db_t *db, const char *purpose, int64_t subject_id);
