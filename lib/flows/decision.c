#include "flows/decision.h"

#include "flows/review.h"

static void record(flow_t *flow, const decision_request_t *request, bool overrules)
{
    db_t *db = flow->db;
    row_t decided = db_query(db, flow_decide, value_number(flow->id),
                             value_string(request->approves ? "approved" : "denied"),
                             value_number(request->token_id), value_text(request->reason),
                             value_number(overrules));
    flow->decision = (decision_t){request->approves ? DECISION_APPROVED : DECISION_DENIED,
                                  row_bytes(decided, "decided_by"), request->reason};
    const char *overruled =
        db_format(db, "overruled by %.*s: %.*s", BYTES_FORMAT(flow->decision.by),
                  BYTES_FORMAT(request->reason));
    review_apply_decision(flow, request->approves, overrules ? overruled : NULL);
    const char *action = request->approves ? "approve" : "deny";
    flow_audit(flow, request->token_id, overrules ? "overrule" : action, request->reason);
}

int decision_take(flow_t *flow, const decision_request_t *request, fault_t *fault)
{
    bool overrules = request->is_forced && flow->state == FLOW_FAILED;
    if (flow->state != FLOW_AWAITING_APPROVAL && !overrules)
        return flow->type->explain_no_decision(flow, fault);

    db_send(flow->db, flow_set_state, value_number(flow->id),
            value_string(flow_state_name(FLOW_RUNNING)));
    int r = flow->type->prepare_decision(flow, request, fault);
    if (r < 0)
        return r;
    if (r > 0)
        record(flow, request, overrules);
    flow->state = FLOW_RUNNING;
    return flow_step(flow, fault);
}
