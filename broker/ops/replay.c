/* The handlers of replay.*. A replay runs a finding's witness again.
 *
 * Its job is a copy of the evidence job that made the finding, with the witness added to its
 * inputs. So it has the same two versions and the same set-up, whatever has happened since. It
 * belongs to the token that asks for it, and no flow reads its result. */
#include "base/json_scan.h"
#include "broker/capacity.h"
#include "broker/reply.h"
#include "rules/evidence/report.h"
#include "rules/flow/task.h"
#include "store/chunk.h"
#include "store/job.h"

#define TEXT_BYTES_MAX (8 * KIB)

static bool makes_check(db_t *db, bytes_t inputs, bytes_t check)
{
    const json_t *names = db_json(db, json_scan_member(inputs, "checks"));
    for (size_t i = 0; i < json_array_size(names); i++)
        if (bytes_is(check, json_string_value(json_array_get(names, i))))
            return true;
    return false;
}

/* The inputs stay text, since a reflex's samples may hold numbers that a json_t cannot. */
static int make_spec(call_t *call, row_t originals, row_t finding, job_spec_t *ret_spec)
{
    ROWS_EACH (job, originals) {
        job_spec_t spec = job_spec_of_row(job);
        bytes_t inputs;
        if (chunk_read(call->db, spec.inputs, &inputs, &call->fault) < 0)
            return fault_code(&call->fault);
        if (!makes_check(call->db, inputs, row_bytes(finding, "check_name")))
            continue;
        spec.inputs =
            bytes_of(db_format(call->db, "{\"replay\":%.*s,%.*s", ROW_FORMAT(finding, "request"),
                               BYTES_FORMAT(bytes_slice(inputs, strlen("{"), SIZE_MAX))));
        *ret_spec = spec;
        return 0;
    }
    return fault_set(&call->fault, -ENOENT,
                     "finding %" PRId64 " cannot be replayed, since retention has removed the "
                     "job that made it, with its repository; submit the change again",
                     row_number(finding, "number"));
}

/* Returns text that a job wrote, cut short and fit to be stored. Absent text gives NULL. */
static const char *bounded(db_t *db, bytes_t text)
{
    return json_string_value(db_json_keep(db, evidence_text(text, TEXT_BYTES_MAX)));
}

/* A witness that the database would have altered is packed, as its JSON text. */
static const char *script_of(db_t *db, row_t finding)
{
    const json_t *packed = db_json(db, row_bytes(finding, "packed"));
    return bounded(db, packed ? bytes_of(json_string_value(json_object_get(packed, "call")))
                              : row_bytes(finding, "script"));
}

static int check_subject(call_t *call, row_t subject)
{
    int64_t id = wire_int(call->arguments, "subject_id"), count = row_number(subject, "findings");
    int64_t number = wire_int(call->arguments, "finding");
    if (!row_exists(subject))
        return fault_set(&call->fault, -ENOENT, "there is no patch or promotion %" PRId64 "%s", id,
                         call->role == ROLE_BOT ? " among this bot's" : "");
    /* A copy would show its owner the inputs and the tests of whoever ordered the original. */
    if (!row_number(subject, "may_read_jobs"))
        return fault_set(&call->fault, -EPERM,
                         "a bot replays only jobs that it may read, and those of %.*s %" PRId64
                         " are another token's; ask an operator",
                         ROW_FORMAT(subject, "type"), id);
    if (count == 0)
        return fault_set(&call->fault, -ENOENT, "%.*s %" PRId64 " has no findings to replay",
                         ROW_FORMAT(subject, "type"), id);
    if (wire_get(call->arguments, "finding") && (number < 1 || number > count))
        return fault_set(&call->fault, -ENOENT,
                         "%.*s %" PRId64 " has no finding %" PRId64 "; its last is %" PRId64,
                         ROW_FORMAT(subject, "type"), id, number, count);
    return 0;
}

int op_replay_request(call_t *call)
{
    db_t *db = call->db;
    value_t id = call_number(call, "subject_id");
    row_t subject = db_query(db, replay_subject, id, call_reader(call));
    if (check_subject(call, subject) < 0)
        return fault_code(&call->fault);
    row_t findings =
        db_query(db, replay_findings, id, value_id(wire_int(call->arguments, "finding")));
    size_t count = rows_count(findings);
    if ((int64_t)count > call->capacity)
        return capacity_refuse(call, (int64_t)count);

    row_t originals = db_query(db, replay_originals, id);
    job_spec_t *specs = db_alloc(db, count, sizeof(*specs));
    ROWS_EACH (finding, findings)
        if (make_spec(call, originals, finding, &specs[finding.index]) < 0)
            return fault_code(&call->fault);
    const queued_job_t *jobs =
        job_queue(db, (job_owner_t){call->token_id, row_bytes(subject, "labels")}, specs, count);
    pack_array(&call->reply, "ids");
    ROWS_EACH (finding, findings) {
        db_send(db, replay_add, value_number(jobs[finding.index].id), id,
                row_value(finding, "shown"), value_string(script_of(db, finding)));
        pack_int(&call->reply, NULL, jobs[finding.index].id);
    }
    pack_end(&call->reply);
    return 0;
}

static void pack_bounded(call_t *call, const char *key, bytes_t text)
{
    pack_string(&call->reply, key, bounded(call->db, text));
}

/* A job that gave no answer has an `error`, which says nothing of whether the finding holds. */
static int pack_result(call_t *call, row_t replay)
{
    if (outcome_parse(row_bytes(replay, "_outcome")) != OUTCOME_OK) {
        bytes_t error = row_bytes(replay, "_error");
        pack_bounded(call, "error", error.data ? error : row_bytes(replay, "_outcome"));
        return 0;
    }
    bytes_t output;
    if (chunk_read(call->db, row_bytes(replay, "_output"), &output, &call->fault) < 0)
        return fault_code(&call->fault);
    const char *flaw;
    const evidence_report_t *report =
        report_decode(KIND_EVIDENCE, output, db_arena(call->db), &flaw);
    if (!report || !report->replay) {
        const char *why = report ? report->unusable : NULL;
        pack_bounded(call, "error", bytes_of(why ? why : "its report cannot be read"));
        return 0;
    }
    pack_bool(&call->reply, "reproduces", report->replay->reproduces);
    pack_bounded(call, "before", bytes_of(report->replay->before));
    pack_bounded(call, "after", bytes_of(report->replay->after));
    return 0;
}

int op_replay_get(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t replay = db_query(call->db, replay_show, value_number(id), call_reader(call));
    if (!row_exists(replay))
        return fault_set(&call->fault, -ENOENT, "there is no replay %" PRId64 "%s", id,
                         call->role == ROLE_BOT ? " among this bot's" : "");
    reply_columns(&call->reply, replay);
    if (row_bytes(replay, "_outcome").data)
        return pack_result(call, replay);
    call->awaited_job = id;
    return 0;
}
