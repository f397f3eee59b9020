/* Threads that each own a database connection and take calls from one mailbox. */
#pragma once
#include "base/mailbox.h"
#include "broker/call.h"

typedef struct pool pool_t;

/* A thread's whole life: serves `calls` until that is closed, putting each in `finished`. */
typedef void pool_serve_t(db_t *db, mailbox_t *calls, mailbox_t *finished);

int pool_new(const settings_t *settings, size_t thread_count, pool_serve_t *serve,
             mailbox_t *finished, local_news_t local_news, pool_t **ret_pool, fault_t *fault);
/* Waits for the calls in progress. Those not yet started are dropped; their senders resend. */
void pool_destroy(pool_t **self_p);
void pool_submit(pool_t *self, call_t *call);

/* Gives each call a unit of its own. */
pool_serve_t pool_serve_singly;
