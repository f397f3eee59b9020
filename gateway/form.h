/* A multipart form, as it comes. Its `file` goes to an exchange's body, and that part's name and
 * the form's `path` to its parameters. */
#pragma once
#include <microhttpd.h>

#include "gateway/exchange.h"

typedef struct form form_t;

int form_new(struct MHD_Connection *connection, exchange_t *exchange, form_t **ret_form);
int form_feed(form_t *self, bytes_t piece);
/* Returns -EINVAL if it was cut short. */
int form_finish(form_t *self);
void form_destroy(form_t **self_p);
