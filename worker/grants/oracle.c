#include "worker/grants/oracle.h"

#include "worker/channel.h"

/* Servers refuse a limit that is above their model's. */
#define ANSWER_TOKENS_MAX 4096

static int ask(oracle_t *self, bytes_t prompt, const stop_t *stop, model_answer_t *answer,
               fault_t *fault)
{
    int64_t budget = self->settings->llm_tokens, needed = model_estimate_tokens(prompt);
    if (self->tokens + needed >= budget)
        return fault_set(fault, -EDQUOT,
                         "this run has spent %" PRId64 " of its %" PRId64
                         " tokens (REFLEX_LLM_TOKENS), and the prompt takes about %" PRId64,
                         self->tokens, budget, needed);
    model_question_t question = {prompt, self->model,
                                 MIN(budget - self->tokens - needed, ANSWER_TOKENS_MAX)};
    int r = model_ask(self->settings, &question, stop, answer, fault);
    /* A call that fails is not free either, or a reflex could make them without end. */
    self->tokens += MAX(answer->tokens, r < 0 ? needed + 1 : 1);
    return r;
}

void oracle_reply(oracle_t *self, bytes_t question, const stop_t *stop, buffer_t *out)
{
    CLEANUP(model_answer_free) model_answer_t answer = {0};
    fault_t why;
    if (!self->is_granted || !self->settings->llm_url)
        frame_add(out, FRAME_NO_MODEL, bytes_of(""));
    else if (ask(self, question, stop, &answer, &why) < 0)
        frame_add(out, FRAME_NO_ANSWER, bytes_of(why.message));
    else
        frame_add(out, FRAME_ANSWER, buffer_bytes(&answer.text));
}
