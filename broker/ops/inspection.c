/* The handlers of inspection.*. A client may not parse a source, so it asks these which files the
 * source declares, and then sends those with it. An inspection has the id of its source. */
#include "base/payload.h"
#include "broker/call.h"
#include "broker/reply.h"
#include "rules/allowance.h"
#include "store/job.h"

static row_t reply_inspection(call_t *call, int64_t id)
{
    row_t inspection = db_query(call->db, inspection_show, value_number(id), call_reader(call));
    reply_columns(&call->reply, inspection);
    return inspection;
}

int op_inspection_request(call_t *call)
{
    program_t program = call_program(call->arguments);
    submission_t submission = {call->token_id, &program, 1, .role = call->role};
    if (allowance_check_sizes(db_settings(call->db), payload_size(program.source), 0,
                              &call->fault) < 0 ||
        submission_resolve(call->db, &submission, &call->fault) < 0)
        return fault_code(&call->fault);
    if (!program.is_inspected)
        job_inspect(call->db, call->token_id, program.source_id);
    reply_inspection(call, program.source_id);
    return 0;
}

int op_inspection_get(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t inspection = reply_inspection(call, id);
    if (!row_exists(inspection))
        return fault_set(&call->fault, -ENOENT, "there is no inspection %" PRId64, id);
    call->awaited_job = row_number(inspection, "_job_id");
    return 0;
}
