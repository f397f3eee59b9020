/* The client of a language model, on any server that has OpenAI's chat completions. */
#pragma once
#include "base/bytes.h"
#include "base/settings.h"
#include "transfer/transfer.h"

#define MODEL_ANSWER_BYTES_MAX (256 * KIB)

/* That the settings name a model in full, or not at all. */
int model_check(const settings_t *settings, fault_t *fault);

typedef struct {
    bytes_t prompt;
    const char *model;  /* NULL for the settings' */
    int64_t tokens_max; /* of the answer; 0 leaves it to the server */
} model_question_t;

/* Starts as {0}. */
typedef struct {
    buffer_t text;  /* clean UTF-8 */
    int64_t tokens; /* as the server counts them, or else estimated; set on failure too */
    bool is_cut;    /* by the limit on its length */
} model_answer_t;

void model_answer_free(model_answer_t *self);
/* What follows the reasoning, which some servers leave in the text. */
bytes_t model_conclusion(const model_answer_t *self);
int64_t model_estimate_tokens(bytes_t text);

/* Makes up to LLM_ATTEMPTS. Returns -EINTR if it was stopped. Nothing that it gives has the key. */
int model_ask(const settings_t *settings, const model_question_t *question, const stop_t *stop,
              model_answer_t *answer, fault_t *fault);
