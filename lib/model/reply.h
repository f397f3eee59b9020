/* Reads the HTTP reply of a chat completions server for model.c, and gives the answer or the reason
 * why there is none. These functions are pure. They mask the API key in everything that they
 * return. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define MODEL_ANSWER_BYTES_MAX (256 * KIB)

typedef struct {
    long status; /* the HTTP status */
    bytes_t body;
    bytes_t key;       /* the API key that the request was sent with */
    bytes_t url_query; /* the URL's query, where some servers take their key */
} model_reply_t;

/* Sets `answer` to the model's whole answer, without its reasoning. Otherwise returns:
 *   -EBUSY     if the server wants fewer requests for a while;
 *   -EAGAIN    if the same request may well succeed at once;
 *   -EMSGSIZE  if the answer was cut off at a limit on its length;
 *   -EIO       if asking again would not help. */
int model_reply_read(const model_reply_t *self, buffer_t *answer, fault_t *fault);

/* Returns the server's count of the tokens used, or else an estimate. A request that failed counts
 * as 0. */
int64_t model_reply_tokens(const model_reply_t *self, bytes_t prompt);
int64_t model_estimate_tokens(bytes_t text);
