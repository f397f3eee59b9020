/* Connections that were answered before their body was read. Closing one at once would reset it,
 * and a client that is still sending would never see the answer. So what comes is thrown away, for
 * a while. */
#pragma once
#include "base/base.h"

typedef struct lingerers linger_t;

linger_t *linger_new(void);
void linger_destroy(linger_t **self_p);

/* Keeps a descriptor of its own, unless it has too many. */
void linger_add(linger_t *self, int fd);
/* Readable when there is work. */
int linger_fd(const linger_t *self);
/* Returns when to call again, or INT64_MAX. */
int64_t linger_work(linger_t *self, int64_t now_ms);
