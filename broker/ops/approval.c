/* The handlers of approval.*: a person's decision on a flow (flows/decision.h), or on one run of a
 * restricted reflex. */
#include "broker/call.h"
#include "flows/decision.h"
#include "flows/engine.h"
#include "rules/access.h"
#include "store/ending.h"
#include "store/journal.h"

int op_approval_list(call_t *call)
{
    call_reply_page(
        call, db_query(call->db, approval_list, call_number(call, "after"), call_page_rows(call)));
    return 0;
}

static int decide_run(call_t *call, row_t run, const decision_request_t *request)
{
    const char *decision = request->approves ? "approved" : "denied";
    bytes_t reason = request->reason;
    if (request->class)
        return fault_set(&call->fault, -EINVAL, "--class is for a promotion, and this is a run");
    if (row_bytes(run, "void").data)
        return fault_set(&call->fault, -EEXIST, "run %" PRId64 " can no longer be %s: %.*s",
                         row_number(run, "id"), decision, ROW_FORMAT(run, "void"));
    if (request->approves) {
        db_query(call->db, waiting_run_release, row_value(run, "id"));
        news_add_queued(db_news(call->db), 1, true);
    } else {
        ending_record(call->db, row_value(run, "jobs"), OUTCOME_REFUSED, bytes_of("Denied"),
                      bytes_of(db_format(call->db, "a person denied this run%s%.*s",
                                         reason.size > 0 ? ": " : "", BYTES_FORMAT(reason))));
    }
    journal_audit(call->db,
                  (audit_t){call->token_id, request->approves ? "approve" : "deny",
                            row_number(run, "version_id"), row_number(run, "id"), reason});
    pack_string(&call->reply, "kind", "run");
    pack_int(&call->reply, "id", row_number(run, "id"));
    pack_text(&call->reply, "reflex", row_bytes(run, "reflex"));
    pack_text(&call->reply, "version", row_bytes(run, "version"));
    pack_string(&call->reply, "state", decision);
    pack_text(&call->reply, "digest", row_bytes(run, "digest"));
    return 0;
}

static int decide(call_t *call, const decision_request_t *request)
{
    int64_t id = wire_int(call->arguments, "id");
    flow_t flow;
    if (engine_lock(call->db, id, &flow) && flow.type->prepare_decision) {
        pack_string(&call->reply, "kind", flow.type->name);
        return decision_take(&flow, request, &call->fault);
    }
    row_t run = db_query(call->db, waiting_run_lock, value_number(id));
    if (row_exists(run))
        return decide_run(call, run, request);
    return fault_set(&call->fault, -ENOENT,
                     "nothing with the id %" PRId64 " waits for a person; `reflex approvals` lists "
                     "what does",
                     id);
}

int op_approval_approve(call_t *call)
{
    wire_t *arguments = call->arguments;
    decision_request_t request = {call->token_id, call->role, true, wire_bool(arguments, "force"),
                                  wire_bytes(arguments, "reason")};
    if ((request.is_forced && access_to_force(call->role, request.reason, &call->fault) < 0) ||
        access_read_class(wire_bytes(arguments, "class"), &request.class, &call->fault) < 0)
        return fault_code(&call->fault);
    return decide(call, &request);
}

int op_approval_deny(call_t *call)
{
    return decide(call, &(decision_request_t){call->token_id, call->role,
                                              .reason = wire_bytes(call->arguments, "reason")});
}
