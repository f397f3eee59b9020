/* Closes a connection gently when its request was answered before the body had been read.
 * Closing it at once would reset it, and a client that is still sending would never see the
 * answer. So the socket stays open for a while, and what arrives is discarded. http_request.c
 * adds the sockets, and the loop in server.c drains them, both on the server thread. */
#pragma once
#include "base/base.h"

typedef struct lingering_close lingering_close_t;

lingering_close_t *lingering_close_new(void);
void lingering_close_destroy(lingering_close_t **self_p);

/* Keeps a duplicate of `fd` open. Does nothing if too many sockets are lingering already. */
void lingering_close_add(lingering_close_t *self, int fd);
/* Returns a descriptor that is readable when lingering_close_work() has something to do. */
int lingering_close_fd(const lingering_close_t *self);
/* Discards what has arrived, and closes the sockets that are finished or out of time. Returns
 * the time at which to call again, or INT64_MAX if no socket is left. */
int64_t lingering_close_work(lingering_close_t *self, int64_t now_ms);
