/* What the handlers of boxes and services have in common. A *resident* is a box or a service: a row
 * in the database, and a long-lived cell on one worker. These functions find a resident for its
 * caller, and place a new one on a worker. Each `row_t` here is a row of the view resident_detail.
 */
#pragma once
#include "broker/relay/forward.h"

/* Finds the resident that the argument `sandbox_id` or `service` names, if the caller may use it.
 * The resident may be one that has failed. */
int residents_find(call_t *call, row_t *ret_resident);
/* Finds the resident in the same way, and refuses one that is not running. For a service that is
 * between two workers the error is -ENOTCONN, on which a client asks again. */
int residents_find_live(call_t *call, row_t *ret_resident);
/* Refuses the call, with the reason why this resident takes no requests. */
int residents_refuse(call_t *call, row_t resident);
/* Finds the running resident, and forwards the call to its worker. */
int residents_relay(call_t *call, forward_options_t options);

/* Fails unless the argument `worker` names a worker of the caller's key. Returns 1 if that worker
 * is drained. */
int residents_check_worker(call_t *call);

/* Waits until no other transaction is adding a resident or stopping a service. */
void residents_take_turn(call_t *call);
/* Begins the transaction that makes a resident. Returns a row if an earlier sending of this request
 * has made one already. */
row_t residents_begin(call_t *call);

typedef struct {
    int64_t token_id, memory_mb;
    value_t needs;
    bytes_t template_id, metadata;
    int64_t timeout_s;
    int64_t service_id, version_id;
    bool replaces_one; /* It takes the place of a live resident of the same token. */
} new_resident_t;

/* Reads the argument `labels` as a new resident's `needs`. */
int residents_read_needs(call_t *call, value_t *ret_needs);
/* Chooses a worker for a new resident and adds its row, or says why no worker can take it. */
int residents_add(call_t *call, const new_resident_t *wanted, row_t *ret_resident);

/* Gives a call's time limit, which is the usual one if `asked_ms` is 0. A limit above the fleet's
 * ceiling is refused. */
int residents_timeout(call_t *call, int64_t asked_ms, int64_t *ret_ms);
/* Gives a resident's limit on memory in the same way, from the argument `memory_mb`. */
int residents_memory(call_t *call, int64_t usual_mb, int64_t *ret_mb);
/* Gives the number of rows that a list of the sandbox API is to have, from the argument `limit`. */
int residents_limit(call_t *call, int64_t *ret_limit);
