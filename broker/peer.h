/* A peer is a client or a worker that is connected to this broker. This record says where the loop
 * must send a reply or a notice to reach it. */
#pragma once
#include "proto/credential.h"

typedef struct {
    bool is_worker;
    size_t size;          /* of routing_id */
    char routing_id[256]; /* ZeroMQ's name for the connection */
    bool is_remote;       /* It came over TCP. Only then are the next two set. */
    curve_key_t key;
    char address[48];
} peer_t;

static inline bool peer_is(const peer_t *a, const peer_t *b)
{
    return a->is_remote == b->is_remote &&
           bytes_equal((bytes_t){a->routing_id, a->size}, (bytes_t){b->routing_id, b->size});
}
