#include "store/resident.h"

#include "base/vocabulary.h"
#include "store/journal.h"

#define SAMPLES_KEPT 720
#define LOG_CHUNKS_KEPT 500

void resident_end(db_t *db, int64_t id, const char *status, bytes_t detail)
{
    row_t ended =
        db_query(db, resident_end, value_number(id), value_string(status), value_text(detail));
    if (row_bytes(ended, "failed_service").data)
        journal_notify(db, "service_failed", 0, id,
                       db_format(db, "the service %.*s has failed: %.*s",
                                 ROW_FORMAT(ended, "failed_service"), BYTES_FORMAT(detail)));
}

bool resident_dismiss(db_t *db, int64_t id, const char *status, const char *detail)
{
    return row_exists(db_query(db, resident_dismiss, value_number(id), value_string(status),
                               value_string(detail)));
}

void resident_end_due(db_t *db)
{
    ROWS_EACH (due, db_query(db, resident_due))
        resident_end(db, row_number(due, "id"), db_format(db, "%.*s", ROW_FORMAT(due, "status")),
                     row_bytes(due, "detail"));
}

static sample_t sample_of(row_t row, double age_s)
{
    return (sample_t){(int64_t)age_s, row_number(row, "calls"), row_number(row, "errors"),
                      row_number(row, "restarts"), row_number(row, "memory_bytes")};
}

outlook_t resident_outlook(db_t *db, int64_t id)
{
    sample_t samples[TREND_SAMPLES + 1];
    size_t count = 0;
    ROWS_EACH (row, db_query(db, resident_samples, value_number(id), value_number(TREND_SAMPLES)))
        samples[count++] = sample_of(row, row_real(row, "age_s"));
    samples[count++] = sample_of(db_query(db, resident_get, value_number(id)), 0);
    outlook_t outlook = {trend_of(samples, count)};
    sample_t change = outlook.trend.change;
    if (outlook.trend.is_storm)
        outlook.storm = db_format(db, "has restarted children %" PRId64 " times in %" PRId64 " s",
                                  change.restarts, change.seconds);
    if (outlook.trend.is_growing)
        outlook.growth = db_format(db, "has grown steadily, by %" PRId64 " MiB in %" PRId64 " s",
                                   change.memory_bytes / MIB, change.seconds);
    return outlook;
}

static void warn_once(db_t *db, int64_t id, const char *event, const char *predicate)
{
    row_t first =
        predicate ? db_query(db, resident_warn, value_number(id), value_string(event)) : (row_t){0};
    if (row_exists(first))
        journal_notify(
            db, event, 0, id,
            db_format(db, "the service %.*s %s", ROW_FORMAT(first, "service"), predicate));
}

static json_int_t count_in(const json_t *object, const char *key)
{
    return MIN(MAX(json_integer_value(json_object_get(object, key)), 0), INT64_MAX / 2);
}

/* Rebuilds the JSON from the members that are expected. A cell has written it, so none of it is
 * passed on unchecked. */
static bytes_t rebuild(db_t *db, bytes_t standing)
{
    const json_t *said = db_json(db, standing), *child;
    json_t *children = json_array();
    size_t i;
    json_array_foreach (json_object_get(said, "children"), i, child)
        json_array_append_new(children, json_pack("{s:s, s:I}", "name",
                                                  json_string_value(json_object_get(child, "name")),
                                                  "restarts", count_in(child, "restarts")));
    return db_json_text(
        db, db_json_keep(db, json_pack("{s:I, s:I, s:I, s:I, s:o}", "calls",
                                       count_in(said, "calls"), "errors", count_in(said, "errors"),
                                       "restarts", count_in(said, "restarts"), "version",
                                       count_in(said, "version"), "children", children)));
}

bool resident_record(db_t *db, const resident_report_t *report)
{
    value_t id = value_number(report->id);
    row_t own = db_query(db, resident_record, id, value_number(report->worker_id),
                         value_number(report->number), value_text(rebuild(db, report->standing)),
                         value_number(report->memory_bytes), value_real(report->cpu_percent),
                         value_number(report->is_ready));
    if (!row_exists(own))
        return false;
    if (report->ended.data)
        resident_end(db, report->id, "failed", report->ended);
    if (report->sample)
        db_query(db, resident_sample_add, id, value_number(report->sample),
                 value_number(SAMPLES_KEPT));
    if (report->sample && row_number(own, "service_id")) {
        outlook_t outlook = resident_outlook(db, report->id);
        warn_once(db, report->id, "restart_storm", outlook.storm);
        warn_once(db, report->id, "memory_growth", outlook.growth);
    }
    return true;
}

void resident_add_log(db_t *db, int64_t id, int64_t sequence, int stream, bytes_t text)
{
    db_query(db, resident_log_add, value_number(id), value_number(sequence),
             value_string(stream_name(stream)), value_text(text), value_number(LOG_CHUNKS_KEPT));
}
