/* A pool of threads that serve calls. Each thread owns a database connection and takes calls from
 * the pool's mailbox. The broker's loop submits the calls, and gets them back through another
 * mailbox. */
#pragma once
#include "base/mailbox.h"
#include "broker/call.h"

typedef struct pool pool_t;

/* Each thread runs one such function. It serves `calls` until that mailbox is closed, and puts each
 * call in `finished`. */
typedef void pool_serve_t(db_t *db, mailbox_t *calls, mailbox_t *finished);

int pool_new(const settings_t *settings, size_t thread_count, pool_serve_t *serve,
             mailbox_t *finished, local_news_t local_news, pool_t **ret_pool, fault_t *fault);
/* Waits for the calls in progress. Calls that have not started are dropped, and their senders
 * resend them. */
void pool_destroy(pool_t **self_p);
void pool_submit(pool_t *self, call_t *call);

/* Serves one call at a time, each in a unit of its own. group.h has the other way. */
pool_serve_t pool_serve_singly;
