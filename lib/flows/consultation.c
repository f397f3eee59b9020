#include "flows/consultation.h"

#include "rules/model/prompts.h"
#include "store/chunk.h"
#include "store/question.h"

static int ask(db_t *db, row_t promotion, bool is_forced, fault_t *fault)
{
    int64_t id = row_number(promotion, "id");
    const char *why_not = question_obstacle(db);
    if (!why_not && is_forced)
        why_not = "a forced promotion does not wait for the model";
    if (why_not) {
        question_leave_out(db, QUESTION_SUMMARY, id, why_not);
        question_leave_out(db, QUESTION_EDGE_CASES, id, why_not);
        return 0;
    }
    bytes_t source, before;
    if (chunk_read(db, row_bytes(promotion, "content"), &source, fault) < 0 ||
        chunk_read(db, row_bytes(promotion, "serving_content"), &before, fault) < 0)
        return fault_code(fault);
    question_ask(db, QUESTION_SUMMARY, id, prompt_summary(source, before));
    question_ask(db, QUESTION_EDGE_CASES, id, prompt_edge_cases(source));
    return 0;
}

int consultation_hold(db_t *db, row_t promotion, bool is_forced, bytes_t *ret_cases, fault_t *fault)
{
    int64_t id = row_number(promotion, "id");
    if (!row_exists(question_latest(db, QUESTION_SUMMARY, id)) &&
        ask(db, promotion, is_forced, fault) < 0)
        return fault_code(fault);
    row_t cases = question_latest(db, QUESTION_EDGE_CASES, id);
    *ret_cases = row_bytes(cases, "answer");
    return row_number(cases, "finished") != 0;
}
