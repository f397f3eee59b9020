/* A worker's connections for its residents, which are boxes and services. A call to a resident may
 * come through any broker, so there is a link to every broker on the worker's list, each with a
 * thread. A link passes the broker's orders to the resident table and sends the answers back. The
 * links take turns to send resident.sync. */
#pragma once
#include "worker/host.h"

typedef struct broker_links broker_links_t;

int broker_links_new(const host_t *host, int64_t worker_id, broker_links_t **ret_links,
                     fault_t *fault);
/* Has the worker's services save their state and leave, and does not wait. Returns whether any is
 * still here. */
bool broker_links_hand_over(broker_links_t *self);
/* This ends every resident too. */
void broker_links_destroy(broker_links_t **self_p);
