/* Parses a multipart form as it arrives, for an upload to a box. http_request.c feeds it on the
 * server thread. The content of the part named `file` goes to the exchange's body. That part's
 * file name, and the part named `path`, go to the exchange's parameters. */
#pragma once
#include <microhttpd.h>

#include "gateway/exchange.h"

typedef struct form form_t;

int form_new(struct MHD_Connection *connection, exchange_t *exchange, form_t **ret_form);
int form_feed(form_t *self, bytes_t piece);
/* Call this at the end of the body. Returns -EINVAL if the form was cut short. */
int form_finish(form_t *self);
void form_destroy(form_t **self_p);
