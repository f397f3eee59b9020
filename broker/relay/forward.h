/* For the handlers of what a resident's worker answers.
 *
 * Such a handler ends by writing an order. If that asks for a report, the handler runs a second
 * time, with `call->answer` set, once the report is recorded and unless the answer is an error. */
#pragma once
#include "broker/call.h"
#include "store/resident.h"

typedef struct {
    int64_t timeout_ms; /* 0 for the usual */
    bytes_t extra;      /* a JSON object, for the agent beside the request's arguments; or absent */
    bytes_t data;       /* in place of the request's own */
    bool wants_report;
    bool starts; /* the resident; and then: */
    bytes_t requires;
    /* If given, only the answer to an earlier sending is wanted. A worker that has not seen the
     * call says `not_found`, in these words. */
    const char *refusal;
} forward_options_t;

/* `resident` is a row of resident_detail, as below. */
int forward_call(call_t *call, row_t resident, forward_options_t options);
/* Has its worker end it now, and not at its next sync. The reply does not wait for that. */
void forward_end(call_t *call, row_t resident);

/* The worker's error; or else its result becomes the reply. */
int forward_pass_answer_on(call_t *call);
/* What a call printed before the worker's error: a payload of a JSON object, or absent. */
bytes_t forward_printed(const call_t *call);
/* Records its report, and returns its error. */
int forward_take_answer(call_t *call);
wire_t *forward_answer(const call_t *call);
resident_report_t forward_read_report(wire_t *report, int64_t worker_id);
