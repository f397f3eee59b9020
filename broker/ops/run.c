/* run.*: submitting, reading and cancelling jobs. */
#include "base/payload.h"
#include "broker/capacity.h"
#include "broker/ops/placement.h"
#include "broker/ops/redact.h"
#include "broker/reply.h"
#include "rules/allowance.h"
#include "store/batch_key.h"
#include "store/ending.h"
#include "store/submission.h"

/* Longer logs are read with run.logs. */
#define LOGS_INLINE_MAX (32 * KIB)
#define LOG_PAGE_CHUNKS 2048
#define LOG_PAGE_BYTES (512 * KIB)
/* This is less than the silence after which a client tries another broker. */
#define CANCEL_WAIT_MS 2500

static int read_program(call_t *call, wire_t *item, program_t *ret_program)
{
    program_t program = call_program(item);
    program.kind = wire_bool(item, "simulate") ? KIND_SIMULATE
                   : program.files.data        ? KIND_TEST
                                               : KIND_RUN;
    if (wire_bool(call->arguments, "verified") &&
        (program.kind != KIND_RUN || program.source.data || program.version.data ||
         program.environment.data || program.environment_files.data))
        return fault_set(&call->fault, -EINVAL,
                         "a verified run is of a name alone: it gets the version that is serving, "
                         "and no environment");
    *ret_program = program;
    return 0;
}

/* Whether the batch ends with the `taken` runs. A part of one may not say how many it has in all.
 */
static bool ends_batch(wire_t *arguments, size_t taken)
{
    if (wire_get(arguments, "total"))
        return wire_int(arguments, "position") + (int64_t)taken == wire_int(arguments, "total");
    return !wire_get(arguments, "position") && !wire_bool(arguments, "in_part");
}

int op_run_submit(call_t *call)
{
    wire_t *arguments = call->arguments;
    submission_t submission = {
        .token_id = call->token_id,
        .role = call->role,
        .programs = db_alloc(call->db, wire_count(arguments, "programs"), sizeof(program_t)),
        .runs = db_alloc(call->db, wire_count(arguments, "runs"), sizeof(submitted_run_t)),
        .verified = wire_bool(arguments, "verified"),
        .key = wire_bytes(arguments, "key"),
        .position = wire_int(arguments, "position"),
    };
    WIRE_EACH (program, arguments, "programs")
        if (read_program(call, program, &submission.programs[submission.program_count++]) < 0)
            return fault_code(&call->fault);
    WIRE_EACH (run, arguments, "runs") {
        size_t program = wire_int(run, "program");
        if (program >= submission.program_count)
            return fault_set(&call->fault, -EINVAL, "run %zu names program %zu, and there are %zu",
                             submission.run_count, program, submission.program_count);
        submission.runs[submission.run_count++] = (submitted_run_t){
            program, wire_bytes(run, "inputs"), wire_int(arguments, "timeout_ms")};
        if (wire_bool(arguments, "check_sizes") &&
            allowance_check_sizes(db_settings(call->db),
                                  payload_size(submission.programs[program].source),
                                  payload_size(wire_bytes(run, "inputs")), &call->fault) < 0)
            return fault_code(&call->fault);
    }

    if ((int64_t)submission.run_count > call->capacity && !wire_bool(arguments, "in_part"))
        return capacity_refuse(call, (int64_t)submission.run_count);
    submission.run_count = MIN(submission.run_count, (size_t)call->capacity);
    if (placement_read(call, &submission.labels) < 0)
        return fault_code(&call->fault);
    int r = submission_resolve(call->db, &submission, &call->fault);
    if (r < 0)
        return r;
    submission_enqueue(call->db, &submission);
    if (submission.key.data &&
        batch_key_check(call->db, &submission, ends_batch(arguments, submission.run_count),
                        &call->fault) < 0)
        return fault_code(&call->fault);
    pack_int(&call->reply, "repeated", submission.repeated);
    pack_array(&call->reply, "ids");
    for (size_t i = 0; i < submission.run_count; i++)
        pack_int(&call->reply, NULL, submission.runs[i].id);
    pack_end(&call->reply);
    return 0;
}

static value_t given_ids(call_t *call)
{
    array_t *ids = db_array(call->db, TYPE_BIGINT);
    WIRE_EACH (id, call->arguments, "ids")
        array_add(ids, value_number(wire_as_int(id)));
    return value_array(ids);
}

static int no_such_run(call_t *call, int64_t id)
{
    return fault_set(&call->fault, -ENOENT, "there is no run %" PRId64 "%s", id,
                     call->role == ROLE_BOT ? " among this bot's" : "");
}

int op_run_get(call_t *call)
{
    value_t ids = given_ids(call);
    bool waits = wire_int(call->arguments, "wait_ms") > 0;
    row_t runs =
        db_query(call->db, run_read, ids, value_number(waits), value_number(LOGS_INLINE_MAX),
                 call_reader(call), value_number(wire_bool(call->arguments, "until_person")));
    ROWS_EACH (run, runs)
        if (!row_number(run, "id"))
            return no_such_run(call, wire_as_int(wire_item(call->arguments, "ids", run.index)));
    if (!row_exists(runs))
        call->awaited_job = wire_as_int(wire_item(call->arguments, "ids", 0));
    reply_rows(&call->reply, "runs", redact(call, runs, "source_hash", "warnings"));
    return 0;
}

int op_run_submission(call_t *call)
{
    row_t run = db_query(call->db, run_submission, call_number(call, "id"), call_reader(call));
    reply_columns(&call->reply, run);
    return row_exists(run) ? 0 : no_such_run(call, wire_int(call->arguments, "id"));
}

int op_run_logs(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t head = db_query(call->db, log_head, value_number(id), call_reader(call));
    if (!row_exists(head))
        return no_such_run(call, id);

    /* A cursor into an attempt that was given up starts again, in the latest. */
    int64_t attempt = row_number(head, "attempt");
    int64_t after =
        attempt == wire_int(call->arguments, "attempt") ? wire_int(call->arguments, "sequence") : 0;
    row_t chunks =
        db_query(call->db, log_read, value_number(id), value_number(attempt), value_number(after),
                 value_number(LOG_PAGE_CHUNKS), value_number(LOG_PAGE_BYTES));
    if (!row_exists(chunks) && !row_number(head, "finished"))
        call->awaited_job = id;
    reply_columns(&call->reply, head);
    reply_rows(&call->reply, "chunks", chunks);
    return 0;
}

int op_run_list(call_t *call)
{
    call_reply_page(call, db_query(call->db, run_list, call_cursor(call), call_reader(call),
                                   call_page_rows(call), call_text(call, "name")));
    return 0;
}

static value_t ids_to_cancel(call_t *call)
{
    if (!wire_get(call->arguments, "key"))
        return given_ids(call);
    array_t *ids = db_array(call->db, TYPE_BIGINT);
    ROWS_EACH (job, db_query(call->db, run_unfinished_by_key, value_number(call->token_id),
                             call_text(call, "key"), value_number(CANCEL_RUNS_MAX)))
        array_add(ids, row_value(job, "id"));
    return value_array(ids);
}

int op_run_cancel(call_t *call)
{
    if (!wire_get(call->arguments, "ids") == !wire_get(call->arguments, "key"))
        return fault_set(&call->fault, -EINVAL, "give either the runs' `ids` or their `key`");
    value_t ids = ids_to_cancel(call);
    row_t unknown = db_query(call->db, run_unknown, ids, call_reader(call));
    if (row_exists(unknown))
        return no_such_run(call, row_number(unknown, "id"));
    /* Or else a bot could stop a rejection that it sees coming. */
    row_t judging = call->role == ROLE_BOT ? db_query(call->db, patch_job_among, ids) : (row_t){0};
    if (row_exists(judging))
        return fault_set(&call->fault, -EPERM,
                         "job %" PRId64 " judges patch %" PRId64
                         ", so only an operator may cancel it",
                         row_number(judging, "job_id"), row_number(judging, "patch_id"));
    pack_array(&call->reply, "cancelled");
    ROWS_EACH (run, ending_cancel(call->db, ids))
        pack_int(&call->reply, NULL, row_number(run, "job_id"));
    pack_end(&call->reply);
    return 0;
}

/* Holds the reply back while a worker is still stopping one of the jobs. */
void op_run_cancel_await(call_t *call)
{
    call->awaited_job =
        row_number(db_query(call->db, queue_stopping, ids_to_cancel(call)), "job_id");
    call->wait_until_ms = call->received_ms + CANCEL_WAIT_MS;
}
