/* What boxes and services have in common: finding one for its caller, and finding one a worker.
 * Each gives a row of resident_detail. */
#pragma once
#include "broker/relay/forward.h"

/* The one that the request's `sandbox_id` or `service` names, if it is the caller's to use. It may
 * have failed. */
int residents_find(call_t *call, row_t *ret_resident);
/* The same, and it is running. */
int residents_find_live(call_t *call, row_t *ret_resident);
/* Says why a resident takes no request. */
int residents_refuse(call_t *call, row_t resident);
/* Finds it, and has its worker answer. */
int residents_relay(call_t *call, forward_options_t options);

/* Begins the transaction that makes a resident. There is a row if this request has made one. */
row_t residents_begin(call_t *call);

typedef struct {
    int64_t token_id, memory_mb;
    value_t needs;
    bytes_t template_id, metadata;
    int64_t timeout_s;
    int64_t service_id, version_id;
    bool replaces_one; /* It takes the place of a live one of its token. */
} new_resident_t;

/* The request's `labels`, as `needs`. */
int residents_read_needs(call_t *call, value_t *ret_needs);
int residents_add(call_t *call, const new_resident_t *wanted, row_t *ret_resident);

/* A call's time limit: what was asked, or the usual; refused past the fleet's ceiling. */
int residents_timeout(call_t *call, int64_t asked_ms, int64_t *ret_ms);
/* A limit on memory, likewise. */
int residents_memory(call_t *call, int64_t usual_mb, int64_t *ret_mb);
/* How many rows a list of the sandbox API is to have. */
int residents_limit(call_t *call, int64_t *ret_limit);
