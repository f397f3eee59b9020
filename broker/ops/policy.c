/* The handler of policy.next, which chooses the strategy that a bot should try next
 * (rules/bot/policy.h). A bot may have a meta planner, a reflex that narrows the candidates first.
 * The choice then takes two requests: the first starts the planner's run, and the second names that
 * run once it has ended. */
#include <sodium.h>

#include "broker/call.h"
#include "rules/bot/policy.h"
#include "store/bot.h"
#include "store/chunk.h"

#define HISTORY_PATCHES 50

static int read_candidates(call_t *call, json_t *candidates)
{
    json_auto_t *seen = json_object();
    const json_t *given = call_words(call, "strategies");
    size_t i;
    json_t *each;
    json_array_foreach (given, i, each) {
        if (json_string_length(each) == 0)
            return fault_set(&call->fault, -EINVAL, "a strategy needs a name");
        if (!json_object_get(seen, json_string_value(each)))
            json_array_append(candidates, each);
        json_object_set(seen, json_string_value(each), json_true());
    }
    return i > 0 ? 0 : fault_set(&call->fault, -EINVAL, "name at least one strategy");
}

static int start_planner(call_t *call, const char *planner, const json_t *candidates)
{
    db_t *db = call->db;
    bytes_t class = row_bytes(db_query(db, planner_find, value_string(planner)), "classification");
    if (!class.data)
        return fault_set(
            &call->fault, -ENOENT,
            "enable_meta_planner is on, and the meta planner is missing: no reflex named '%s' "
            "is verified; `reflex promote` one, or set meta_planner to another",
            planner);
    if (class_parse(class) != CLASS_TRUSTED)
        return fault_set(&call->fault, -EINVAL,
                         "the meta planner '%s' is %.*s; promote a version that is trusted",
                         planner, BYTES_FORMAT(class));

    row_t history =
        db_query(db, planner_history, call_text(call, "bot"), value_number(HISTORY_PATCHES));
    const char *inputs =
        db_format(db, "{\"history\":%.*s,\"candidates\":%.*s}", ROW_FORMAT(history, "history"),
                  BYTES_FORMAT(db_json_text(db, candidates)));
    submitted_run_t run = {.inputs = chunk_keep(db, bytes_of(inputs))};
    submission_t submission = {
        call->token_id,  &(program_t){bytes_of(planner), .kind = KIND_RUN}, 1, &run, 1,
        .verified = true};
    if (submission_resolve(db, &submission, &call->fault) < 0)
        return fault_code(&call->fault);
    submission_enqueue(db, &submission);
    pack_int(&call->reply, "planner_run", run.id);
    return 0;
}

static bool has_item(const json_t *list, const json_t *item)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), item))
            return true;
    return false;
}

/* Keeps only the candidates that the planner's run returned. */
static int narrow(call_t *call, const char *planner, json_t *candidates)
{
    int64_t id = wire_int(call->arguments, "planner_run");
    row_t run = db_query(call->db, planner_result, value_number(id), value_number(call->token_id),
                         value_string(planner));
    bytes_t output;
    if (!row_bytes(run, "outcome").data)
        return fault_set(&call->fault, -ENOENT,
                         "%" PRId64 " is no finished run of the meta planner", id);
    if (!row_bytes(run, "output").data ||
        chunk_read(call->db, row_bytes(run, "output"), &output, &call->fault) < 0)
        return fault_set(&call->fault, -EINVAL,
                         "the meta planner '%s' gave no answer in run %" PRId64 ": %.*s: %.*s",
                         planner, id, ROW_FORMAT(run, "outcome"), ROW_FORMAT(run, "error_message"));
    const json_t *kept = db_json(call->db, output);
    for (size_t i = json_array_size(candidates); i-- > 0;)
        if (!has_item(kept, json_array_get(candidates, i)))
            json_array_remove(candidates, i);
    if (json_array_size(candidates) == 0)
        return fault_set(&call->fault, -EINVAL,
                         "the meta planner '%s' kept no candidate in run %" PRId64
                         "; it must return a list of some of them",
                         planner, id);
    return 0;
}

/* Makes two random numbers from 0 up to 1, which the argument `seed` fixes if it is given. */
static void throw_dice(const call_t *call, double dice[2])
{
    uint64_t bits[2],
        seed[randombytes_SEEDBYTES / sizeof(uint64_t)] = {wire_int(call->arguments, "seed")};
    if (!wire_get(call->arguments, "seed"))
        randombytes_buf(seed, sizeof(seed));
    randombytes_buf_deterministic(bits, sizeof(bits), (const unsigned char *)seed);
    for (size_t i = 0; i < ARRAY_LEN(bits); i++)
        dice[i] = (double)(bits[i] >> 11) * 0x1p-53;
}

static void choose(call_t *call, const json_t *candidates)
{
    db_t *db = call->db;
    size_t count = json_array_size(candidates);
    row_t bot = db_query(db, policy_table, call_text(call, "bot"));
    const json_t *table = db_json(db, row_bytes(bot, "table"));
    double *values = db_alloc(db, count, sizeof(double)), dice[2];
    for (size_t i = 0; i < count; i++)
        values[i] = policy_value(table, row_bytes(bot, "state").data,
                                 json_string_value(json_array_get(candidates, i)));
    throw_dice(call, dice);
    choice_t choice = policy_choose(db_settings(db), values, count, dice);

    packer_t *out = &call->reply;
    pack_text(out, "bot", wire_bytes(call->arguments, "bot"));
    pack_string(out, "strategy", json_string_value(json_array_get(candidates, choice.index)));
    pack_text(out, "state", row_bytes(bot, "state"));
    pack_bool(out, "explored", choice.explored);
    pack_string(out, "exploration", db_settings(db)->policy_exploration);
    pack_map(out, "values");
    for (size_t i = 0; i < count; i++)
        pack_real(out, json_string_value(json_array_get(candidates, i)), values[i]);
    pack_end(out);
}

int op_policy_next(call_t *call)
{
    json_auto_t *candidates = json_array();
    if (read_candidates(call, candidates) < 0)
        return fault_code(&call->fault);
    const json_t *thresholds = bot_thresholds(call->db, wire_bytes(call->arguments, "bot")).values;
    const char *planner = json_string_value(json_object_get(thresholds, "meta_planner"));
    if (json_is_true(json_object_get(thresholds, "enable_meta_planner"))) {
        if (!wire_int(call->arguments, "planner_run"))
            return start_planner(call, planner, candidates);
        if (narrow(call, planner, candidates) < 0)
            return fault_code(&call->fault);
        pack_int(&call->reply, "planner_run", wire_int(call->arguments, "planner_run"));
    }
    choose(call, candidates);
    return 0;
}
