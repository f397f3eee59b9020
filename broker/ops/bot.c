/* The handlers of bot.*. A bot reports its own measures, which are compared with its thresholds,
 * and people list the bots with their health. */
#include <math.h>

#include "broker/call.h"
#include "broker/reply.h"
#include "rules/bot/health.h"
#include "store/bot.h"
#include "store/journal.h"

int op_bot_report(call_t *call)
{
    double reading[MEASURE_COUNT] = {call_real(call, "roi"), call_real(call, "errors"),
                                     call_real(call, "test_failures"), NAN};
    if (isnan(reading[MEASURE_ROI]) && isnan(reading[MEASURE_ERRORS]) &&
        isnan(reading[MEASURE_TEST_FAILURES]))
        return fault_set(&call->fault, -EINVAL, "give --roi, --errors or --test-failures");
    if (reading[MEASURE_ERRORS] < 0 || reading[MEASURE_TEST_FAILURES] < 0)
        return fault_set(&call->fault, -EINVAL, "--errors and --test-failures cannot be negative");

    db_t *db = call->db;
    row_t bot = db_query(db, bot_lock, call_text(call, "bot"));
    in_force_t in_force = bot_thresholds(db, wire_bytes(call->arguments, "bot"));
    CLEANUP(buffer_free) buffer_t news = {0};
    json_auto_t *health =
        health_next(db_json(db, row_bytes(bot, "health")), in_force.values, reading, &news);
    bytes_t text = db_json_text(db, health);
    db_query(db, bot_report, row_value(bot, "id"), value_text(text));
    if (news.size > 0)
        journal_notify_of_bot(db, "degraded", row_number(bot, "id"), 0,
                              db_format(db, "is degraded: against its baseline, %s", news.data));
    pack_text(&call->reply, "bot", wire_bytes(call->arguments, "bot"));
    pack_bool(&call->reply, "degraded", json_array_size(json_object_get(health, "breaches")) > 0);
    pack_text(&call->reply, "health", text);
    pack_bool(&call->reply, "has_file", in_force.has_file);
    pack_string(&call->reply, "warning", in_force.warning);
    return 0;
}

int op_bot_list(call_t *call)
{
    packer_t *out = &call->reply;
    value_t rows = call_page_rows(call);
    row_t bot = db_query(call->db, bot_list, call_text(call, "after"), rows);
    pack_array(out, "bots");
    for (; row_exists(bot) && bot.index + 1 < rows.number && out->buffer.size < MESSAGE_BYTES_FULL;
         bot.index++) {
        pack_map(out, NULL);
        reply_columns(out, bot);
        pack_text(out, "thresholds",
                  db_json_text(call->db, bot_thresholds(call->db, row_bytes(bot, "name")).values));
        pack_end(out);
    }
    pack_end(out);
    pack_bool(out, "more", row_exists(bot));
    return 0;
}
