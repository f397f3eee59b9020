#include "flows/promotion_request.h"

#include "flows/promotion.h"
#include "flows/suite.h"
#include "rules/access.h"
#include "rules/allowance.h"
#include "store/chunk.h"

/* A request that brings no tests is judged by the suite that was last run on the reflex. */
static int recall_suite(db_t *db, int64_t token_id, program_t *program, fault_t *fault)
{
    if (suite_recall(db, token_id, program))
        return 0;
    return fault_set(fault, -EINVAL,
                     "the fleet has seen no tests of %.*s; send them as tests, or run `reflex "
                     "sandbox test %.*s` once in its workspace",
                     BYTES_FORMAT(program->name), BYTES_FORMAT(program->name));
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

/* Asking again for content that is verified is an error, unless that version is serving as asked.
 */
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

/* A bot may read the promotions under the names that it has made, whoever asks for them, unless
 * their verdicts may quote other callers' inputs. A replay's does. So may those of a person's suite
 * once a revision has made a test of a real run, since that test stays in the suite. */
static audience_t audience_of(db_t *db, const promotion_request_t *request,
                              const program_t *program)
{
    value_t maker = value_number(program->created_by);
    if (request->replay > 0 || (request->role >= ROLE_OPERATOR &&
                                row_exists(db_query(db, revision_of_anothers_run,
                                                    value_number(program->reflex_id), maker))))
        return (audience_t){AUDIENCE_OPERATORS};
    return (audience_t){AUDIENCE_BOT, row_bytes(db_query(db, token_name, maker), "name")};
}

int promotion_request(db_t *db, const promotion_request_t *request, int64_t *ret_id, fault_t *fault)
{
    program_t program = request->program;
    if (resolve(db, request, &program, fault) < 0)
        return fault_code(fault);

    json_auto_t *all =
        json_pack("{s:I, s:I}", "THREAT_INTENSITY", (json_int_t)request->threat_intensity,
                  "SECURITY_LEVEL", (json_int_t)request->security_level);
    json_object_update(all, request->terms);
    if (request->replay > 0)
        json_object_set_new(all, "replay", json_integer(request->replay));
    if (request->asks_person)
        json_object_set_new(all, "ask_person", json_true());
    bytes_t settings = db_json_text(db, all);
#define TERMS \
    value_number(program.reflex_id), value_number(program.source_id), value_binary(program.files), \
        value_binary(program.environment_files), value_text(settings), \
        value_array(request->skips), value_text(request->summary), \
        value_string(class_name(request->class))

    db_query(db, reflex_lock, value_number(program.reflex_id));
    row_t earlier = db_query(db, promotion_find_same, TERMS);
    *ret_id = row_number(earlier, "id");
    if (row_number(earlier, "is_for_operators") && request->role < ROLE_OPERATOR)
        return fault_set(fault, -EEXIST,
                         "this content is %s already, as %.*s, by a promotion that only operators "
                         "may read",
                         row_number(earlier, "has_verified") ? "verified" : "being judged",
                         ROW_FORMAT(earlier, "version"));
    if (*ret_id)
        return check_still_serves(earlier, program.name, request->class, fault) < 0
                   ? fault_code(fault)
                   : 1;

    flow_t flow = flow_add(db, &promotion_flow, (job_owner_t){request->token_id},
                           audience_of(db, request, &program));
    db_send(db, promotion_add, TERMS, value_text(program.environment), value_number(flow.id),
            value_text(request->force_reason));
    if (flow_step(&flow, fault) < 0)
        return fault_code(fault);
    flow_audit(&flow, request->token_id, request->skips->count ? "force" : "promote",
               request->force_reason);
    *ret_id = flow.id;
    return 0;
}
