/* Connections that were answered before their body was read. Closing one at once would reset it,
 * and a client that is still sending would never see the answer. So what comes is thrown away, for
 * a while. */
#pragma once
#include "base/base.h"

typedef struct lingering_close lingering_close_t;

lingering_close_t *lingering_close_new(void);
void lingering_close_destroy(lingering_close_t **self_p);

/* Keeps a descriptor of its own, unless it has too many. */
void lingering_close_add(lingering_close_t *self, int fd);
/* Readable when there is work. */
int lingering_close_fd(const lingering_close_t *self);
/* Returns when to call again, or INT64_MAX. */
int64_t lingering_close_work(lingering_close_t *self, int64_t now_ms);
