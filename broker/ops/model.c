/* reflex.explain, service.explain and build.*: what callers ask of the model. A scheduler does the
 * asking. */
#include "base/text.h"
#include "broker/ops/resident/residents.h"
#include "broker/reply.h"
#include "flows/build.h"
#include "flows/revision_request.h"
#include "rules/access.h"
#include "rules/model/draft.h"
#include "rules/model/prompts.h"
#include "store/catalog.h"
#include "store/chunk.h"
#include "store/question.h"

#define EXPLANATIONS_OPEN_MAX 16
#define BUILDS_A_TOKEN_MAX 8
#define BUILDS_RETRY_AFTER_S 5

/* Returns whether a new question may be asked; and if not, says why in the reply. */
static bool may_ask(call_t *call, const char *purpose)
{
    const char *why_not = question_obstacle(call->db);
    if (row_number(db_query(call->db, question_count, value_string(purpose)), "open") >=
        EXPLANATIONS_OPEN_MAX)
        why_not = "the model has too many questions waiting; ask again later";
    if (why_not)
        pack_string(&call->reply, "left_out", why_not);
    return !why_not;
}

static int reply_with(call_t *call, row_t question)
{
    if (!row_exists(question) || row_number(question, "finished")) {
        pack_text(&call->reply, "model_summary", row_bytes(question, "answer"));
        pack_text(&call->reply, "left_out", row_bytes(question, "left_out"));
    } else if (row_number(question, "is_overdue")) {
        pack_string(&call->reply, "left_out", QUESTION_OVERDUE);
    } else {
        call->awaited_job = row_number(question, "id");
    }
    return 0;
}

int op_reflex_explain(call_t *call)
{
    db_t *db = call->db;
    bytes_t name = wire_bytes(call->arguments, "name"), source;
    row_t version;
    if (catalog_find(db, name, wire_bytes(call->arguments, "version"), &version, &call->fault) <
            0 ||
        access_to_name(call->role, row_number(version, "created_by") == call->token_id, name,
                       &call->fault) < 0 ||
        catalog_check_readable(db, version, call->role, call->token_id, &call->fault) < 0)
        return fault_code(&call->fault);
    int64_t source_id = row_number(version, "source_id");
    row_t question = question_latest(db, QUESTION_EXPLANATION, source_id);
    if (row_exists(question) && !row_number(question, "is_stale"))
        return reply_with(call, question);
    if (!may_ask(call, QUESTION_EXPLANATION))
        return 0;
    if (chunk_read(db, row_bytes(version, "content"), &source, &call->fault) < 0)
        return fault_code(&call->fault);
    return reply_with(
        call, question_ask(db, QUESTION_EXPLANATION, source_id, prompt_explanation(source)));
}

int op_service_explain(call_t *call)
{
    db_t *db = call->db;
    row_t service;
    if (residents_find(call, &service) < 0)
        return fault_code(&call->fault);
    int64_t id = row_number(service, "id");
    row_t question = question_latest(db, QUESTION_HEALTH, id);
    if (row_exists(question) && !row_number(question, "is_stale") &&
        !row_number(question, "is_old"))
        return reply_with(call, question);
    if (!may_ask(call, QUESTION_HEALTH))
        return 0;
    row_t story = db_query(db, service_story, value_number(id), value_number(TREND_SAMPLES));
    return reply_with(
        call, question_ask(db, QUESTION_HEALTH, id,
                           prompt_health(row_bytes(story, "figures"), row_bytes(story, "log"))));
}

static int check_may_build(call_t *call)
{
    if (question_obstacle(call->db))
        return fault_set(&call->fault, -EINVAL,
                         "a build needs a model; start the fleet with REFLEX_LLM_URL and "
                         "REFLEX_LLM_MODEL set");
    if (row_number(db_query(call->db, build_count, value_number(call->token_id)), "running") <
        BUILDS_A_TOKEN_MAX)
        return 0;
    call->retry_after_ms = (int64_t)BUILDS_RETRY_AFTER_S * 1000;
    return fault_set(&call->fault, -EAGAIN,
                     "busy, retry after %d s: a token may have %d builds running",
                     BUILDS_RETRY_AFTER_S, BUILDS_A_TOKEN_MAX);
}

int op_build_request(call_t *call)
{
    db_t *db = call->db;
    bytes_t given = wire_bytes(call->arguments, "name");
    if (check_may_build(call) < 0)
        return fault_code(&call->fault);
    if (text_trim(wire_bytes(call->arguments, "goal")).size == 0)
        return fault_set(&call->fault, -EINVAL, "say what the reflex should do");
    CLEANUP(memory_free)
    char *name = given.data ? bytes_string(given) : draft_name(wire_bytes(call->arguments, "goal"));
    if (!draft_can_import(name))
        return fault_set(&call->fault, -EINVAL,
                         "its tests must import it, so begin the name with a letter and use only "
                         "letters, digits and _");
    row_t reflex = db_query(db, build_name, value_number(call->token_id), value_string(name),
                            value_number(given.data != NULL));
    if (!row_exists(reflex))
        return fault_set(&call->fault, -EEXIST,
                         "there is a reflex named '%s', and a build replaces nobody's work; give "
                         "another name, or use --revise",
                         name);
    flow_t flow =
        build_add(db, call->token_id, row_number(reflex, "id"), wire_bytes(call->arguments, "goal"),
                  wire_int(call->arguments, "tries"));
    if (flow_step(&flow, &call->fault) < 0)
        return fault_code(&call->fault);
    pack_int(&call->reply, "id", flow.id);
    pack_text(&call->reply, "reflex", row_bytes(reflex, "name"));
    return 0;
}

int op_build_revise(call_t *call)
{
    wire_t *arguments = call->arguments;
    revision_request_t request = {
        .token_id = call->token_id,
        .role = call->role,
        .reader = call_reader(call),
        .program = call_program(arguments),
        .goal = wire_bytes(arguments, "goal"),
        .run_id = wire_int(arguments, "from_run"),
        .tries = wire_int(arguments, "tries"),
    };
    CLEANUP(memory_free) char *name = bytes_string(request.program.name);
    if (!draft_can_import(name))
        return fault_set(&call->fault, -EINVAL,
                         "its tests must import it, so only a reflex whose name has a letter and "
                         "then letters, digits and _ can be revised");
    int64_t id = 0;
    if (check_may_build(call) < 0 || revision_request(call->db, &request, &id, &call->fault) < 0)
        return fault_code(&call->fault);
    pack_int(&call->reply, "id", id);
    pack_string(&call->reply, "reflex", name);
    return 0;
}

int op_build_get(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t build = db_query(call->db, build_show, value_number(id), call_reader(call));
    if (!row_exists(build))
        return fault_set(&call->fault, -ENOENT, "there is no build %" PRId64, id);
    if (bytes_is(row_bytes(build, "state"), "running"))
        call->awaited_job = id;
    reply_columns(&call->reply, build);
    reply_rows(&call->reply, "tries", db_query(call->db, build_tries, value_number(id)));
    return 0;
}
