/* The threads that run exchanges' steps. Each has a client of its own. */
#pragma once
#include "base/mailbox.h"
#include "gateway/exchange.h"

typedef struct crew crew_t;

/* Each exchange goes to `finished` once its step has run. */
int crew_new(const route_t *route, mailbox_t *finished, crew_t **ret_crew, fault_t *fault);
/* Those whose step has not begun go there too, as failed. */
void crew_destroy(crew_t **self_p);

/* Has its `next` run. */
void crew_submit(crew_t *self, exchange_t *exchange);
