/* The handlers of thresholds.*, which set and show the limits that a bot's patches and health are
 * judged by. Every change is stored as a new version, with an audit entry. */
#include "broker/call.h"
#include "rules/bot/thresholds_file.h"
#include "store/bot.h"
#include "store/journal.h"

static int64_t add_version(call_t *call, int64_t bot_id, const json_t *content, const char *what)
{
    db_t *db = call->db;
    int64_t version =
        row_number(db_query(db, thresholds_add, value_id(bot_id),
                            value_text(db_json_text(db, content)), value_number(call->token_id)),
                   "version");
    bytes_t reason = wire_bytes(call->arguments, "reason");
    const char *detail = db_format(db, "version %" PRId64 "%s%.*s", version,
                                   reason.size > 0 ? ": " : "", BYTES_FORMAT(reason));
    journal_audit(db,
                  (audit_t){call->token_id, what, .detail = bytes_of(detail), .bot_id = bot_id});
    return version;
}

int op_thresholds_load(call_t *call)
{
    CLEANUP(buffer_free) buffer_t warning = {0};
    json_auto_t *file = thresholds_file_read(
        db_settings(call->db), wire_bytes(call->arguments, "text"), &warning, &call->fault);
    if (!file)
        return fault_code(&call->fault);
    pack_int(&call->reply, "version", add_version(call, 0, file, "thresholds_load"));
    pack_int(&call->reply, "bots", (int64_t)json_object_size(json_object_get(file, "bots")));
    pack_bool(&call->reply, "default", json_object_size(json_object_get(file, "default")) > 0);
    pack_text(&call->reply, "warning", buffer_bytes(&warning));
    return 0;
}

static int show(call_t *call, in_force_t in_force)
{
    pack_text(&call->reply, "bot", wire_bytes(call->arguments, "bot"));
    pack_int(&call->reply, "version", in_force.version);
    pack_text(&call->reply, "thresholds", db_json_text(call->db, in_force.values));
    pack_bool(&call->reply, "has_file", in_force.has_file);
    pack_string(&call->reply, "warning", in_force.warning);
    return 0;
}

int op_thresholds_show(call_t *call)
{
    return show(call, bot_thresholds(call->db, wire_bytes(call->arguments, "bot")));
}

int op_thresholds_compare(call_t *call)
{
    const settings_t *settings = db_settings(call->db);
    CLEANUP(buffer_free) buffer_t unused = {0};
    json_auto_t *file =
        thresholds_file_read(settings, wire_bytes(call->arguments, "text"), &unused, &call->fault);
    if (!file)
        return fault_code(&call->fault);
    bytes_t bot = wire_bytes(call->arguments, "bot");
    in_force_t in_force = bot_thresholds(call->db, bot);
    layers_t layers = {json_object_get(file, "default"),
                       json_object_getn(json_object_get(file, "bots"), bot.data, bot.size),
                       in_force.set};
    json_auto_t *loaded = thresholds_resolve(settings, layers);
    pack_bool(&call->reply, "differs", !thresholds_act_alike(loaded, in_force.values));
    return 0;
}

int op_thresholds_set(call_t *call)
{
    db_t *db = call->db;
    row_t bot = db_query(db, bot_lock, call_text(call, "bot"));
    in_force_t before = bot_thresholds(db, wire_bytes(call->arguments, "bot"));
    json_t *layer = before.set ? before.set : db_json_keep(db, json_object());
    WIRE_EACH (each, call->arguments, "assignments")
        if (thresholds_assign(db_settings(db),
                              db_format(db, "%.*s", BYTES_FORMAT(wire_as_bytes(each))), layer,
                              &call->fault) < 0)
            return fault_code(&call->fault);
    add_version(call, row_number(bot, "id"), layer, "thresholds_set");
    in_force_t after = bot_thresholds(db, wire_bytes(call->arguments, "bot"));
    /* A bot that has its own thresholds is never warned of as mistyped, so the first setting is the
     * last chance to pass that warning on. */
    if (!before.set && !after.warning)
        after.warning = thresholds_warning(before.values) ? NULL : before.warning;
    return show(call, after);
}
