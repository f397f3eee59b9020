/* Forwards a call to the worker that has a box or a service (a resident), and reads that worker's
 * answer. The handlers in ops/resident/ use this module. The protocol calls the forwarded message
 * an *order*.
 *
 * Such a handler ends by writing the order into `call->order`, and the loop then sends it
 * (relay_table.h). Usually the worker's answer becomes the reply at once. If the order asks for a
 * report of the resident's state, the call goes back to a thread: the report is recorded, and
 * unless the answer is an error, the handler runs a second time with `call->answer` set. */
#pragma once
#include "broker/call.h"
#include "store/resident.h"

/* This limit is for work that is not the caller's own code, such as reading files and loading a
 * service. */
#define FORWARD_USUAL_TIMEOUT_MS 50000

typedef struct {
    int64_t timeout_ms; /* 0 for the usual time limit */
    bytes_t extra;      /* a JSON object that the agent gets beside the arguments, or absent */
    bytes_t data;       /* If given, it replaces the request's own data. */
    bool wants_report;
    bool starts; /* The order starts the resident, with the packages in `requires`. */
    bytes_t requires;
    /* If this is given, the worker only repeats its answer to an earlier sending. A worker that has
     * not seen the call answers `not_found`, with this message. */
    const char *refusal;
} forward_options_t;

/* Writes the order that has the resident's worker carry out this call. Here and below, `resident`
 * is a row of the view resident_detail. */
int forward_call(call_t *call, row_t resident, forward_options_t options);
/* Writes the order that ends the resident now, instead of at its worker's next sync. The reply does
 * not wait for the worker. */
void forward_end(call_t *call, row_t resident);

/* Makes the worker's result the reply. Returns the worker's error, if it gave one. */
int forward_pass_answer_on(call_t *call);
/* Returns what the call printed before the worker's error, as a payload of a JSON object. It is
 * absent if there was no such error. */
bytes_t forward_printed(const call_t *call);
/* Records the report in the worker's answer, and returns the answer's error. */
int forward_take_answer(call_t *call);
/* Returns the fields of the worker's answer. */
wire_t *forward_answer(const call_t *call);
resident_report_t forward_read_report(wire_t *report, int64_t worker_id);
