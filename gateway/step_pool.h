/* The threads that run the steps of exchanges (exchange.h). A step may parse a large body or
 * transfer chunks, which would hold up the server thread. So the server thread submits each step
 * here, and gets the exchange back through a mailbox. Each thread has a blocking client of a
 * broker, which it lends to the step. */
#pragma once
#include "base/mailbox.h"
#include "gateway/exchange.h"

typedef struct step_pool step_pool_t;

/* Each exchange is put in the mailbox `finished` once its step has run. */
int step_pool_new(const route_t *route, mailbox_t *finished, step_pool_t **ret_step_pool,
                  fault_t *fault);
/* Exchanges whose step has not begun are failed, and put in `finished` too. */
void step_pool_destroy(step_pool_t **self_p);

/* Has the exchange's `next` step run on one of the threads. */
void step_pool_submit(step_pool_t *self, exchange_t *exchange);
