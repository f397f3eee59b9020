/* Asks a language model, on any server that has OpenAI's chat completions API. The call blocks. The
 * scheduler makes it on a thread of its own for the fleet's questions, and a worker makes it for a
 * reflex that has been granted the model. */
#pragma once
#include "base/bytes.h"
#include "base/settings.h"
#include "model/reply.h"
#include "transfer/transfer.h"

/* Checks that the settings either name no model, or name a usable one completely. */
int model_check(const settings_t *settings, fault_t *fault);

typedef struct {
    bytes_t prompt;
    const char *model;  /* NULL means REFLEX_LLM_MODEL */
    int64_t tokens_max; /* the answer's limit; 0 leaves it to the server */
} model_question_t;

/* An answer starts as {0}. */
typedef struct {
    buffer_t text;  /* clean UTF-8: whole, not empty, and without the reasoning */
    int64_t tokens; /* as the server counts them, or else estimated; set on failure too */
} model_answer_t;

void model_answer_free(model_answer_t *self);

/* Asks the question, up to LLM_ATTEMPTS times if the failures are transient. Returns -EINTR if
 * `stop` ended it, and -EMSGSIZE if the answer was cut off at a limit. Neither the answer nor the
 * fault ever contains the API key. */
int model_ask(const settings_t *settings, const model_question_t *question, const stop_t *stop,
              model_answer_t *answer, fault_t *fault);
