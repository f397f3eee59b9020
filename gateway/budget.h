/* The memory that large requests and answers hold, in all and for each token. */
#pragma once
#include "base/fault.h"

/* What is no larger is not counted: the limit on connections bounds it. */
#define BUDGET_SMALL_BYTES (64 * KIB)

typedef struct budget budget_t;

budget_t *budget_new(void);
void budget_destroy(budget_t **self_p);

/* Changes what one exchange holds, whether or not there is room. Returns -EAGAIN if that has grown
 * and there is none. */
int budget_change(budget_t *self, const char *token, size_t *held, size_t size, fault_t *fault);
