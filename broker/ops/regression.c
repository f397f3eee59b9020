/* The handlers of regression.*. They pin a run, so that every later version of its reflex must
 * repeat the run's answer to be promoted, and they list and unpin such runs. */
#include "broker/call.h"
#include "broker/reply.h"
#include "rules/access.h"
#include "store/chunk.h"
#include "store/journal.h"
#include "store/pin_check.h"

#define PINS_MAX 200

static int check_pinnable(call_t *call, row_t run)
{
    fault_t *fault = &call->fault;
    int64_t id = wire_int(call->arguments, "id");
    if (!row_exists(run))
        return fault_set(fault, -ENOENT, "there is no run %" PRId64, id);
    if (!bytes_is(row_bytes(run, "outcome"), outcome_name(OUTCOME_OK)))
        return fault_set(fault, -EINVAL,
                         "only a run that ended `ok` can be pinned, and %" PRId64 " has not", id);
    if (row_number(run, "real_memory"))
        return fault_set(fault, -EINVAL,
                         "run %" PRId64
                         " used the main memory, which a promotion never sees; pin a "
                         "sandbox run",
                         id);
    if (row_number(run, "answer_is_gone"))
        return fault_set(
            fault, -EINVAL,
            "a script's answer is what it printed, and retention has removed that; run "
            "it again, and pin the new run");
    if (row_number(run, "pins") >= PINS_MAX)
        return fault_set(fault, -E2BIG,
                         "a reflex may have %d pinned runs; `reflex regression remove` one first",
                         PINS_MAX);
    return access_to_name(call->role, row_number(run, "name_owner") == call->token_id,
                          row_bytes(run, "reflex"), fault);
}

static int conclude(call_t *call, row_t run, bool changed, const char *action)
{
    int64_t id = wire_int(call->arguments, "id");
    if (changed)
        journal_audit(call->db, (audit_t){call->token_id, action, row_number(run, "version_id"), id,
                                          wire_bytes(call->arguments, "reason")});
    pack_int(&call->reply, "id", id);
    pack_text(&call->reply, "reflex", row_bytes(run, "reflex"));
    pack_text(&call->reply, "version", row_bytes(run, "version"));
    pack_bool(&call->reply, "changed", changed);
    return 0;
}

int op_regression_add(call_t *call)
{
    row_t run = db_query(call->db, pin_candidate, call_number(call, "id"), call_reader(call));
    if (check_pinnable(call, run) < 0)
        return fault_code(&call->fault);
    /* An output is a payload already; what a script printed is not. */
    bytes_t answer = row_bytes(run, "answer");
    if (!payload_is_valid(answer))
        answer = chunk_keep(call->db, answer);
    if (!row_number(run, "is_pinned") &&
        pin_check(call->db, run, answer, call->token_id, clock_ms() - call->received_ms,
                  &call->awaited_job, &call->fault) < 0)
        return fault_code(&call->fault);
    if (call->awaited_job)
        return conclude(call, run, false, "pin");
    row_t added = db_query(call->db, pin_add, row_value(run, "id"), row_value(run, "reflex_id"),
                           value_binary(answer), value_number(call->token_id));
    return conclude(call, run, row_exists(added), "pin");
}

int op_regression_list(call_t *call)
{
    call_reply_page(call,
                    db_query(call->db, pin_list, call_text(call, "name"),
                             call_number(call, "after"), call_page_rows(call), call_reader(call)));
    return 0;
}

int op_regression_remove(call_t *call)
{
    row_t run = db_query(call->db, pin_remove, call_number(call, "id"));
    if (!row_exists(run))
        return fault_set(&call->fault, -ENOENT,
                         "run %" PRId64
                         " is not pinned; `reflex regression list` shows those that are",
                         wire_int(call->arguments, "id"));
    return conclude(call, run, true, "unpin");
}
