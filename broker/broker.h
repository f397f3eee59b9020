/* The broker's loop, which runs on the main thread. The loop owns the sockets and never blocks. It
 * turns each request into a call (call.h), hands the call to a thread that talks to PostgreSQL, and
 * sends the reply when the call comes back.
 *
 *     clients ─┐         ┌─ group thread (submissions, syncs) ─┐
 *              ├─ loop ──┼─ bulk thread (large submissions)   ─┤
 *     workers ─┘         ├─ slow thread (reports)             ─┤
 *                        ├─ pool threads (all other calls)    ─┼─ PostgreSQL
 *                        ├─ listener (other processes' news)  ─┤
 *                        └─ authenticator (keys, over TCP)    ─┘
 *
 * A call that comes back may wait for news (waiters.h), or go on to the worker of a box or a
 * service (relay/relay_table.h), before it is answered. */
#pragma once
#include "base/settings.h"
#include "proto/credential.h"

typedef struct broker broker_t;

int broker_new(const settings_t *settings, const curve_key_t *secret_key, broker_t **ret_broker,
               fault_t *fault);
void broker_destroy(broker_t **self_p);

/* Serves requests until `stop_fd` is readable. */
void broker_run(broker_t *self, int stop_fd);
