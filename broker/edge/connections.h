/* A table of the broker's TCP connections, with the key of each once it has sent a message. The
 * authenticator uses it to end the connection of a revoked key: ZeroMQ checks a key only at the
 * handshake, and has no call that drops a peer. Any thread may use the table. */
#pragma once
#include "broker/call.h"

typedef struct connections connections_t;

connections_t *connections_new(int port);
void connections_destroy(connections_t **self_p);

/* Notes that ZeroMQ has accepted the connection `fd`. */
void connections_expect(connections_t *self, int fd);
/* Notes that ZeroMQ has read a message of `peer` from `fd`. */
void connections_note(connections_t *self, const peer_t *peer, int fd);

/* Forgets the connections that have closed, and ends those that take too long to send a first
 * message. Returns the keys of the others, which the caller frees. */
curve_key_t *connections_keys(connections_t *self, size_t *ret_count);
/* Ends every connection that has this key. */
void connections_end(connections_t *self, const curve_key_t *key);
