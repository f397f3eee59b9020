/* The workers that take orders through this broker. Its threads share it. No I/O and no clock. */
#pragma once
#include "broker/peer.h"
#include "store/rows.h"

typedef struct landlords landlords_t;

landlords_t *landlords_new(void);
void landlords_destroy(landlords_t **self_p);

void landlords_attach(landlords_t *self, int64_t worker_id, const peer_t *peer, int64_t capacity,
                      int64_t now_ms);
void landlords_detach(landlords_t *self, int64_t worker_id);
bool landlords_find(landlords_t *self, int64_t worker_id, peer_t *ret_peer);
/* Adds each that has been heard lately to both arrays. */
void landlords_list(landlords_t *self, array_t *ids, array_t *capacities, int64_t now_ms);
