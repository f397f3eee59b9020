#include "worker/grants/model_proxy.h"

#include "base/vocabulary.h"
#include "worker/channel.h"

static bool is_granted(const job_t *job)
{
    return bytes_has_word(buffer_bytes(&job->needs), bytes_of(NEED_MODEL));
}

bytes_t model_proxy_mode(const job_t *job)
{
    return bytes_of(job->verified || is_granted(job) ? MODEL_BY_WORKER : MODEL_SIMULATED);
}

static int check_granted(const model_proxy_t *self, fault_t *fault)
{
    if (!self->settings->llm_url)
        return fault_set(fault, -ENOTSUP,
                         "this run's worker has no model; start one with REFLEX_LLM_URL and "
                         "REFLEX_LLM_MODEL set");
    if (!is_granted(self->job))
        return fault_set(fault, -EPERM,
                         "this run was not granted the model; for that, its file must name `llm`, "
                         "as in `from reflex_sandbox import llm`");
    return 0;
}

static int ask(model_proxy_t *self, bytes_t prompt, const stop_t *stop, model_answer_t *answer,
               fault_t *fault)
{
    int64_t budget = self->settings->llm_tokens, needed = model_estimate_tokens(prompt);
    int64_t left = budget - self->tokens - needed, usual = self->settings->llm_answer_tokens;
    if (left <= 0)
        return fault_set(fault, -EDQUOT,
                         "this run has spent %" PRId64 " of its %" PRId64
                         " tokens (REFLEX_LLM_TOKENS), and the prompt takes about %" PRId64,
                         self->tokens, budget, needed);
    model_question_t question = {prompt, self->job->model.data, MIN(left, usual)};
    int r = model_ask(self->settings, &question, stop, answer, fault);
    /* A call that fails costs tokens too, or a reflex could make such calls without end. */
    self->tokens += MAX(answer->tokens, r < 0 ? needed + 1 : 1);
    if (r == -EMSGSIZE)
        return fault_set(fault, r,
                         "the model's answer was cut off; it had at most %" PRId64
                         " tokens, so ask for a shorter one, or raise %s",
                         question.tokens_max,
                         left < usual ? "REFLEX_LLM_TOKENS" : "REFLEX_LLM_ANSWER_TOKENS");
    return r;
}

void model_proxy_reply(model_proxy_t *self, bytes_t question, const stop_t *stop, buffer_t *out)
{
    CLEANUP(model_answer_free) model_answer_t answer = {0};
    fault_t why;
    CLEANUP(buffer_free) buffer_t prompt = {0};
    buffer_set(&prompt, question);
    mask_text(self->mask, &prompt);
    if (check_granted(self, &why) < 0 || ask(self, buffer_bytes(&prompt), stop, &answer, &why) < 0)
        frame_add(out, FRAME_NO_ANSWER, bytes_of(why.message));
    else
        frame_add(out, FRAME_ANSWER, buffer_bytes(&answer.text));
}
