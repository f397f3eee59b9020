/* The table of workers to which this broker can forward calls for boxes and services. A worker
 * enters it with resident.attach, and repeats that to stay in it. All of the broker's threads share
 * the table, under its lock. It does no I/O and reads no clock. */
#pragma once
#include "broker/peer.h"
#include "store/rows.h"

typedef struct worker_peers worker_peers_t;

worker_peers_t *worker_peers_new(void);
void worker_peers_destroy(worker_peers_t **self_p);

void worker_peers_attach(worker_peers_t *self, int64_t worker_id, const peer_t *peer,
                         int64_t capacity, int64_t now_ms);
void worker_peers_detach(worker_peers_t *self, int64_t worker_id);
bool worker_peers_find(worker_peers_t *self, int64_t worker_id, peer_t *ret_peer);
/* Adds the id and the capacity of each worker that has attached lately to the two arrays. */
void worker_peers_list(worker_peers_t *self, array_t *ids, array_t *capacities, int64_t now_ms);
