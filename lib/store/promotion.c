#include "store/promotion.h"

#include "rules/access.h"
#include "rules/allowance.h"
#include "store/chunk.h"
#include "store/journal.h"

row_t promotion_lock(db_t *db, int64_t id)
{
    db_query(db, promotion_lock, value_number(id));
    return db_query(db, promotion_dossier, value_number(id));
}

static program_t program_for(row_t promotion, const order_t *order)
{
    program_t program = {
        .kind = order->kind,
        .files = order->with_tests ? row_bytes(promotion, "tests") : BYTES_NONE,
        .reflex_id = row_number(promotion, "reflex_id"),
        .source_id = row_number(promotion, order->on_verified ? "serving_source_id" : "source_id"),
    };
    if (order->own_environment) {
        program.environment = order->environment;
        program.environment_files = order->environment_files;
    } else if (kinds[order->kind].executes) {
        program.environment = row_bytes(promotion, "environment");
        program.environment_files = row_bytes(promotion, "environment_files");
    }
    return program;
}

static bytes_t payload_of(db_t *db, const order_t *order, bytes_t value)
{
    return order->stored ? value : chunk_keep(db, value);
}

/* It has room for `count` jobs, each of a program of its own. */
static submission_t submission_for(db_t *db, row_t promotion, size_t count)
{
    return (submission_t){row_number(promotion, "token_id"), db_alloc(db, count, sizeof(program_t)),
                          count, db_alloc(db, count, sizeof(submitted_run_t)), count};
}

void promotion_order(db_t *db, row_t promotion, const char *stage, const order_t *orders,
                     size_t count)
{
    submission_t submission = submission_for(db, promotion, count);
    for (size_t i = 0; i < count; i++) {
        submission.programs[i] = program_for(promotion, &orders[i]);
        submission.runs[i] = (submitted_run_t){i, payload_of(db, &orders[i], orders[i].inputs),
                                               orders[i].timeout_ms};
    }
    submission_enqueue(db, &submission);

    static const Oid types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,
                                TYPE_TEXT,   TYPE_TEXT,   TYPE_BYTEA};
    table_t trials = db_table(db, types, ARRAY_LEN(types));
    for (size_t i = 0; i < count; i++)
        table_add(&trials, row_value(promotion, "id"), value_number(submission.runs[i].id),
                  value_string(stage), value_string(orders[i].purpose), value_text(orders[i].label),
                  value_binary(payload_of(db, &orders[i], orders[i].expected)));
    db_run_table(db, SQL_trial_add, &trials);
}

void promotion_retry_lost(db_t *db, row_t promotion)
{
    row_t lost = db_query(db, trial_lost, row_value(promotion, "id"));
    submission_t submission = submission_for(db, promotion, rows_count(lost));
    ROWS_EACH (job, lost) {
        submission.programs[job.index] = (program_t){
            .kind = kind_parse(row_bytes(job, "kind")),
            .files = row_bytes(job, "files"),
            .environment = row_bytes(job, "environment"),
            .environment_files = row_bytes(job, "environment_files"),
            .reflex_id = row_number(job, "reflex_id"),
            .source_id = row_number(job, "source_id"),
        };
        submission.runs[job.index] =
            (submitted_run_t){job.index, row_bytes(job, "inputs"), row_number(job, "timeout_ms")};
    }
    submission_enqueue(db, &submission);

    array_t *old_ids = db_array(db, TYPE_BIGINT), *new_ids = db_array(db, TYPE_BIGINT);
    ROWS_EACH (job, lost) {
        array_add(old_ids, row_value(job, "id"));
        array_add(new_ids, value_number(submission.runs[job.index].id));
    }
    db_query(db, trial_replace, row_value(promotion, "id"), value_array(old_ids),
             value_array(new_ids));
}

static int recall_suite(db_t *db, int64_t token_id, program_t *program, fault_t *fault)
{
    row_t latest =
        db_query(db, suite_latest, value_number(program->reflex_id), value_number(token_id));
    if (!row_exists(latest))
        return fault_set(fault, -EINVAL,
                         "the fleet has seen no tests of %.*s; send them as tests, or run `reflex "
                         "sandbox test %.*s` once in its workspace",
                         BYTES_FORMAT(program->name), BYTES_FORMAT(program->name));
    program->files = row_bytes(latest, "files");
    if (!program->environment.data) {
        program->environment = row_bytes(latest, "environment");
        program->environment_files = row_bytes(latest, "environment_files");
    }
    return 0;
}

static int resolve(db_t *db, const promotion_request_t *request, program_t *program, fault_t *fault)
{
    bytes_t unused;
    submission_t submission = {request->token_id, program, 1, .role = request->role};
    if (allowance_check_sizes(db_settings(db), payload_size(program->source), 0, fault) < 0 ||
        chunk_read(db, program->files, &unused, fault) < 0 ||
        submission_resolve(db, &submission, fault) < 0 ||
        access_to_name(request->role, program->created_by == request->token_id, program->name,
                       fault) < 0)
        return fault_code(fault);
    return program->files.data ? 0 : recall_suite(db, request->token_id, program, fault);
}

static int check_still_serves(row_t earlier, bytes_t name, class_t class, fault_t *fault)
{
    if (!bytes_is(row_bytes(earlier, "state"), "promoted"))
        return 0;
    if (bytes_is(row_bytes(earlier, "version_state"), "quarantined"))
        return fault_set(fault, -EEXIST,
                         "%.*s %.*s is quarantined; change the file, or `reflex release` it",
                         BYTES_FORMAT(name), ROW_FORMAT(earlier, "version"));
    if (class && class != class_parse(row_bytes(earlier, "classification")))
        return fault_set(fault, -EEXIST,
                         "this content is verified already, as %.*s; another class takes another "
                         "version, so `reflex edit` it and declare that one",
                         ROW_FORMAT(earlier, "classification"));
    if (!row_number(earlier, "serving"))
        return fault_set(fault, -EEXIST,
                         "this content is verified already, as %.*s; to have it serve again, run "
                         "`reflex rollback %.*s %.*s`",
                         ROW_FORMAT(earlier, "version"), BYTES_FORMAT(name),
                         ROW_FORMAT(earlier, "version"));
    return 0;
}

int promotion_request(db_t *db, const promotion_request_t *request, int64_t *ret_id, fault_t *fault)
{
    program_t program = request->program;
    if (resolve(db, request, &program, fault) < 0)
        return fault_code(fault);

    const char *settings =
        db_format(db, "{\"THREAT_INTENSITY\":%" PRId64 ",\"SECURITY_LEVEL\":%" PRId64 "}",
                  request->threat_intensity, request->security_level);
#define TERMS \
    value_number(program.reflex_id), value_number(program.source_id), value_binary(program.files), \
        value_binary(program.environment_files), value_string(settings), \
        value_array(request->skips), value_text(request->summary), \
        value_string(class_name(request->class))

    db_query(db, reflex_lock, value_number(program.reflex_id));
    row_t earlier = db_query(db, promotion_find_same, TERMS);
    *ret_id = row_number(earlier, "id");
    if (*ret_id)
        return check_still_serves(earlier, program.name, request->class, fault) < 0
                   ? fault_code(fault)
                   : 1;

    *ret_id =
        row_number(db_query(db, promotion_add, TERMS, value_text(program.environment),
                            value_number(request->token_id), value_text(request->force_reason)),
                   "id");
    row_t promotion = db_query(db, promotion_dossier, value_number(*ret_id));
    promotion_order(db, promotion, NULL, &(order_t){KIND_PREPARE, PURPOSE_PREPARE}, 1);
    journal_audit(db, (audit_t){request->token_id, request->skips->count ? "force" : "promote",
                                row_number(promotion, "version_id"), *ret_id, request->force_reason,
                                program.reflex_id});
    return 0;
}
