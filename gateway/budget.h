/* Bounds the memory that large HTTP requests and answers hold, in all and for each token, so
 * that one caller cannot exhaust a gateway. http_request.c reports each change in the size of a
 * request. Only the server thread uses a budget. */
#pragma once
#include "base/fault.h"

/* A request of up to this size is not counted, since the limit on connections bounds their sum. */
#define BUDGET_SMALL_BYTES (64 * KIB)

typedef struct budget budget_t;

budget_t *budget_new(void);
void budget_destroy(budget_t **self_p);

/* Records that a request of `token` now holds `size` bytes. `*held` is the amount that was last
 * counted for that request, and is updated. Returns -EAGAIN if the request has grown and a limit
 * is now exceeded; the new size is recorded even then. */
int budget_change(budget_t *self, const char *token, size_t *held, size_t size, fault_t *fault);
