/* The handlers of promotion.* and changelog.list. flows/promotion.h takes a promotion to its end.
 */
#include "base/not_checked.h"
#include "broker/call.h"
#include "broker/reply.h"
#include "flows/promotion_request.h"
#include "rules/access.h"
#include "rules/bot/thresholds.h"
#include "rules/evidence/scrutiny.h"
#include "rules/promotion/facts.h"
#include "store/bot.h"

static int no_such_stage(call_t *call, bytes_t name)
{
    CLEANUP(buffer_free) buffer_t names = {0};
    for (stage_t stage = 0; stage < STAGE_COUNT; stage++)
        buffer_join(&names, ", ", bytes_of(promotion_checklist.checks[stage].name));
    return fault_set(&call->fault, -EINVAL, "there is no stage '%.*s'; they are %s",
                     BYTES_FORMAT(name), names.data);
}

static int read_force(call_t *call, promotion_request_t *request, array_t *skips)
{
    wire_t *arguments = call->arguments;
    if (!wire_bool(arguments, "force")) {
        if (wire_count(arguments, "skip") || wire_get(arguments, "class") ||
            wire_get(arguments, "reason"))
            return fault_set(&call->fault, -EINVAL, "--skip, --class and --reason go with --force");
        return 0;
    }
    if (request->asks_person)
        return fault_set(&call->fault, -EINVAL, "give either force or ask_person, and not both");
    request->force_reason = wire_bytes(arguments, "reason");
    if (access_to_force(call->role, request->force_reason, &call->fault) < 0)
        return fault_code(&call->fault);

    bool skipped[STAGE_COUNT] = {0};
    WIRE_EACH (name, arguments, "skip") {
        stage_t stage = checklist_find(&promotion_checklist, wire_as_bytes(name));
        if (stage == STAGE_COUNT)
            return no_such_stage(call, wire_as_bytes(name));
        skipped[stage] = true;
    }
    for (stage_t stage = 0; stage < STAGE_COUNT; stage++)
        if (skipped[stage] || wire_count(arguments, "skip") == 0)
            array_add(skips, value_string(promotion_checklist.checks[stage].name));
    return access_read_class(wire_bytes(arguments, "class"), &request->class, &call->fault);
}

static int64_t strictness(const call_t *call, const char *key, int64_t least, int64_t fleets)
{
    wire_t *asked = wire_get(call->arguments, key);
    return access_strictness(call->role, fleets, asked ? MAX(wire_as_int(asked), least) : -1);
}

/* The fleet's thresholds judge a promotion. A bot that is held to a higher scrutiny keeps that. */
static json_t *thresholds_for(call_t *call)
{
    json_t *thresholds = thresholds_resolve(db_settings(call->db), (layers_t){0});
    const json_t *own =
        call->role == ROLE_BOT ? bot_thresholds(call->db, call->token_name).values : NULL;
    fault_t unused;
    scrutiny_raise(thresholds, bytes_of(scrutiny_name(scrutiny_of(own))), &unused);
    return thresholds;
}

int op_promotion_request(call_t *call)
{
    wire_t *arguments = call->arguments;
    const settings_t *settings = db_settings(call->db);
    array_t *skips = db_array(call->db, TYPE_TEXT);
    json_auto_t *thresholds = thresholds_for(call);
    int asks_less = scrutiny_raise(thresholds, wire_bytes(arguments, "scrutiny"), &call->fault);
    if (asks_less < 0)
        return asks_less;
    promotion_request_t request = {
        .token_id = call->token_id,
        .role = call->role,
        .program = call_program(arguments),
        .summary = wire_bytes(arguments, "summary"),
        .threat_intensity = strictness(call, "threat_intensity", 0, settings->threat_intensity),
        .security_level = strictness(call, "security_level", 1, settings->security_level),
        .terms = db_json_keep(call->db, scrutiny_terms(thresholds)),
        .replay = wire_int(arguments, "replay"),
        .asks_person = wire_bool(arguments, "ask_person"),
        .skips = skips,
    };
    int64_t id = 0;
    int r = read_force(call, &request, skips);
    if (r == 0 && request.replay > 0)
        r = access_to_replay(call->role, &call->fault);
    if (r == 0)
        r = promotion_request(call->db, &request, &id, &call->fault);
    if (r < 0)
        return r;
    pack_bool(&call->reply, "repeated", r > 0);
    pack_int(&call->reply, "id", id);
    pack_string(&call->reply, "warning", asks_less ? SCRUTINY_NOT_LOWERED : NULL);
    return 0;
}

int op_promotion_get(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t promotion = db_query(call->db, promotion_show, value_number(id), call_reader(call),
                               value_string(NOT_CHECKED_WARNING_FORMAT));
    if (!row_exists(promotion))
        return fault_set(&call->fault, -ENOENT, "there is no promotion %" PRId64, id);
    if (access_to_source(call->role, row_number(promotion, "_was_promoted"),
                         row_number(promotion, "_sent_it"), row_bytes(promotion, "reflex"),
                         &call->fault) < 0)
        return fault_code(&call->fault);
    if (bytes_is(row_bytes(promotion, "state"), "running"))
        call->awaited_job = id;
    reply_columns(&call->reply, promotion);
    reply_rows(&call->reply, "stages", db_query(call->db, verdict_list, value_number(id)));
    reply_rows(&call->reply, "findings", db_query(call->db, finding_list, value_number(id)));
    return 0;
}

int op_promotion_tests(call_t *call)
{
    row_t suite = db_query(call->db, promotion_tests, call_number(call, "id"), call_reader(call));
    if (!row_exists(suite))
        return fault_set(&call->fault, -ENOENT, "there is no promotion %" PRId64,
                         wire_int(call->arguments, "id"));
    reply_columns(&call->reply, suite);
    return 0;
}

int op_promotion_list(call_t *call)
{
    call_reply_page(call, db_query(call->db, promotion_list, call_text(call, "name"),
                                   call_cursor(call), call_page_rows(call), call_reader(call)));
    return 0;
}

int op_changelog_list(call_t *call)
{
    call_reply_page(
        call, db_query(call->db, changelog_list, call_number(call, "after"), call_page_rows(call)));
    return 0;
}
