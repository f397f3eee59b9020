/* The TCP connections, each with its key once it has sent a message, so that one can be ended.
 * ZeroMQ checks a key only at the handshake, and has no call that drops a peer. Any thread may use
 * this. */
#pragma once
#include "broker/call.h"

typedef struct connections connections_t;

connections_t *connections_new(int port);
void connections_destroy(connections_t **self_p);

/* ZeroMQ has accepted `fd`. */
void connections_expect(connections_t *self, int fd);
/* `fd` is the one that ZeroMQ has read a message of `peer` from. */
void connections_note(connections_t *self, const peer_t *peer, int fd);

/* Forgets those that have closed, ends those that are long in sending a first message, and returns
 * the others' keys, which the caller frees. */
curve_key_t *connections_keys(connections_t *self, size_t *ret_count);
/* Ends each that has this key. */
void connections_end(connections_t *self, const curve_key_t *key);
