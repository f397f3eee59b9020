#include "store/bot.h"

#include "base/labels.h"
#include "rules/bot/limits.h"
#include "rules/bot/policy.h"
#include "rules/bot/thresholds.h"
#include "rules/patch/facts.h"

static const char *warn_if_misspelt(db_t *db, bytes_t bot)
{
    suggestion_t suggestion = {.typed = bot};
    ROWS_EACH (listed, db_query(db, thresholds_listed))
        suggestion_offer(&suggestion, row_bytes(listed, "name"));
    if (!suggestion.best[0])
        return NULL;
    return db_format(db, "the thresholds file does not list '%.*s'; did you mean '%s'?",
                     BYTES_FORMAT(bot), suggestion.best);
}

in_force_t bot_thresholds(db_t *db, bytes_t bot)
{
    row_t row = db_query(db, thresholds_layers, value_text(bot));
    json_t *set = db_json(db, row_bytes(row, "set"));
    layers_t layers = {db_json(db, row_bytes(row, "file_default")),
                       db_json(db, row_bytes(row, "file_bot")), set};
    bool has_file = row_number(row, "has_file");
    json_t *values = db_json_keep(db, thresholds_resolve(db_settings(db), layers));
    const char *misspelt = has_file && !layers.file_bot && !set ? warn_if_misspelt(db, bot) : NULL;
    return (in_force_t){values, set, row_number(row, "version"), has_file,
                        misspelt ? misspelt : thresholds_warning(values)};
}

in_force_t bot_patch_terms(db_t *db, bytes_t bot)
{
    const settings_t *settings = db_settings(db);
    in_force_t in_force = bot_thresholds(db, bot);
    json_object_update_new(in_force.values,
                           json_pack("{s:b, s:o, s:o}", TERM_SNAPSHOTS, settings->snapshots,
                                     LIMIT_ROI_REGRESSION, figure_to_json(settings->roi_regression),
                                     LIMIT_ENTROPY_REGRESSION,
                                     figure_to_json(settings->entropy_regression)));
    return in_force;
}

bytes_t bot_labels(db_t *db, const json_t *values)
{
    fault_t unused; /* The labels were checked when they were set. */
    buffer_t labels = {0};
    labels_add_list(&labels, json_object_get(values, "labels"), &unused);
    return arena_keep_buffer(db_arena(db), &labels);
}

void bot_learn(db_t *db, row_t patch, const char *verdict, double roi_delta)
{
    db_send(db, bot_set_last_verdict, row_value(patch, "bot_id"), value_string(verdict));
    bytes_t before = row_bytes(patch, "policy_state"), strategy = row_bytes(patch, "strategy");
    if (string_is(verdict, "awaiting_approval") || !strategy.data)
        return;
    json_t *table =
        db_json(db, row_bytes(db_query(db, policy_table, row_value(patch, "bot")), "table"));
    double value = policy_learn(db_settings(db), table, before.data, strategy.data,
                                policy_reward(string_is(verdict, "accepted"), roi_delta), verdict);
    db_send(db, policy_put, row_value(patch, "bot_id"), value_text(before), value_text(strategy),
            value_real(value));
}
