#include "store/question.h"

/* Besides the time that asking it may take. */
#define QUEUED_S_MAX 120

const char *question_obstacle(db_t *db)
{
    return db_settings(db)->llm_url ? NULL : "no model is set (REFLEX_LLM_URL)";
}

static row_t add(db_t *db, const char *purpose, int64_t subject_id, const char *prompt,
                 const char *left_out)
{
    return db_query(db, question_add, value_string(purpose), value_number(subject_id),
                    value_string(prompt), value_string(left_out),
                    value_number(LLM_ATTEMPTS * db_settings(db)->llm_timeout_s + QUEUED_S_MAX));
}

row_t question_ask(db_t *db, const char *purpose, int64_t subject_id, char *prompt)
{
    row_t added = add(db, purpose, subject_id, prompt, NULL);
    free(prompt);
    db_news(db)->flows++;
    return added;
}

row_t question_leave_out(db_t *db, const char *purpose, int64_t subject_id, const char *why)
{
    return add(db, purpose, subject_id, NULL, why);
}

row_t question_latest(db_t *db, const char *purpose, int64_t subject_id)
{
    return db_query(db, question_latest, value_string(purpose), value_number(subject_id));
}
