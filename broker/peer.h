/* Where a reply or a notice goes. */
#pragma once
#include "proto/credential.h"

typedef struct {
    bool is_worker;
    size_t size;
    char routing_id[256];
    bool is_remote; /* over TCP; and then: */
    curve_key_t key;
    char address[48];
} peer_t;

static inline bool peer_is(const peer_t *a, const peer_t *b)
{
    return a->is_remote == b->is_remote &&
           bytes_equal((bytes_t){a->routing_id, a->size}, (bytes_t){b->routing_id, b->size});
}
