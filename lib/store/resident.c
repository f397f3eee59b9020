#include "store/resident.h"

#include "base/vocabulary.h"
#include "store/journal.h"

#define SAMPLES_KEPT 720
#define LOG_CHUNKS_KEPT 500

static void notify_failure(db_t *db, int64_t id, bytes_t service, bytes_t detail)
{
    if (service.data)
        journal_notify(db, "service_failed", 0, id,
                       db_format(db, "the service %.*s has failed: %.*s", BYTES_FORMAT(service),
                                 BYTES_FORMAT(detail)));
}

static void notify_loss(db_t *db, int64_t id, bytes_t service, bytes_t lost)
{
    if (lost.data)
        journal_notify(db, "state_lost", 0, id,
                       db_format(db, "the service %.*s has lost %.*s", BYTES_FORMAT(service),
                                 BYTES_FORMAT(lost)));
}

void resident_end(db_t *db, int64_t id, const char *status, bytes_t detail)
{
    row_t ended =
        db_query(db, resident_end, value_number(id), value_string(status), value_text(detail));
    notify_failure(db, id, row_bytes(ended, "failed_service"), detail);
}

void resident_part(db_t *db, int64_t id, parting_t parting, int64_t state_pieces, bytes_t detail)
{
    row_t row = db_query(db, service_ending, value_number(id));
    ended_start_t start = {parting, row_number(row, "has_run"), row_number(row, "is_resumed"),
                           row_number(row, "setbacks"), row_number(row, "age_ms")};
    recovery_t recovery = row_exists(row) ? recovery_decide(start) : (recovery_t){0};
    if (recovery.is_given_up)
        detail = bytes_of(db_format(db, "%d starts in a row have ended badly; lastly, %.*s",
                                    RECOVERY_SETBACKS_MAX, BYTES_FORMAT(detail)));
    if (!recovery.starts_again) {
        resident_end(db, id, "failed", detail);
        return;
    }
    bool has_saved = start.has_run && state_pieces > 0 && state_pieces == row_number(row, "pieces");
    row_t waiting = db_query(db, service_suspend, value_number(id), value_text(detail),
                             value_number(recovery.delay_ms), value_number(recovery.setbacks),
                             value_number(has_saved));
    if (start.has_run)
        notify_loss(db, id, row_bytes(row, "service"), row_bytes(waiting, "state_lost"));
}

void resident_resume(db_t *db, int64_t id, int64_t worker_id)
{
    row_t barred = db_query(db, service_quarantined, value_number(id));
    if (row_exists(barred)) {
        bytes_t detail = bytes_of(
            db_format(db, "it was not started again, since %.*s is %.*s %.*s, which is quarantined",
                      ROW_FORMAT(barred, "path"), ROW_FORMAT(barred, "reflex"),
                      ROW_FORMAT(barred, "version")));
        row_t failed = db_query(db, service_abandon, value_number(id), value_string("failed"),
                                value_text(detail));
        notify_failure(db, id, row_bytes(failed, "service"), detail);
        return;
    }
    row_t next = db_query(db, service_resume, value_number(id), value_number(worker_id));
    if (!row_exists(next))
        return;
    db_query(db, service_supersede, value_number(id), value_text(row_bytes(next, "status_before")));
    db_query(db, service_settle, row_value(next, "service_id"), row_value(next, "id"));
}

bool resident_dismiss(db_t *db, int64_t id, const char *status, const char *detail)
{
    return row_exists(db_query(db, resident_dismiss, value_number(id), value_string(status),
                               value_string(detail)));
}

void resident_end_due(db_t *db)
{
    ROWS_EACH (due, db_query(db, resident_due)) {
        int64_t id = row_number(due, "id");
        bytes_t status = row_bytes(due, "status"), detail = row_bytes(due, "detail");
        if (row_number(due, "is_waiting"))
            db_query(db, service_abandon, value_number(id), value_text(status), value_text(detail));
        else if (bytes_is(status, "failed"))
            resident_part(db, id, PARTING_LOST, 0, detail);
        else
            resident_end(db, id, db_format(db, "%.*s", BYTES_FORMAT(status)), detail);
    }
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
        db, db_json_keep(db, json_pack("{s:I, s:I, s:I, s:I, s:o, s:I, s:s?}", "calls",
                                       count_in(said, "calls"), "errors", count_in(said, "errors"),
                                       "restarts", count_in(said, "restarts"), "version",
                                       count_in(said, "version"), "children", children, "carried",
                                       count_in(said, "carried"), "lost",
                                       json_string_value(json_object_get(said, "lost")))));
}

bool resident_record(db_t *db, const resident_report_t *report)
{
    value_t id = value_number(report->id);
    row_t own = db_query(db, resident_record, id, value_number(report->worker_id),
                         value_number(report->number), value_text(rebuild(db, report->standing)),
                         value_number(report->memory_bytes), value_real(report->cpu_percent),
                         value_number(report->is_ready), value_number(report->ended.data != NULL));
    if (!row_exists(own))
        return false;
    notify_loss(db, report->id, row_bytes(own, "service"), row_bytes(own, "state_lost"));
    if (report->ended.data)
        resident_part(db, report->id, report->parting, report->state_pieces, report->ended);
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
