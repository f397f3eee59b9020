#include "store/probation.h"

bool probation_end(db_t *db, int64_t reflex_id, const char *why)
{
    row_t closed = db_query(db, probation_close, value_number(reflex_id), value_string(why));
    return bytes_is(row_bytes(closed, "state"), "ended");
}

void probation_begin(db_t *db, int64_t reflex_id, int64_t version_id, bool has_earlier)
{
    int64_t passes_needed = db_settings(db)->probation_runs;
    probation_end(db, reflex_id, "another version was promoted");
    if (has_earlier && passes_needed > 0)
        db_send(db, probation_add, value_number(version_id), value_number(passes_needed));
}

value_t probation_suspects(db_t *db, const suspects_t *suspects)
{
    array_t *ids = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < suspects->count; i++)
        array_add(ids, value_number(suspects->runs[i]));
    return value_array(ids);
}

void probation_advance(db_t *db, int64_t version_id)
{
    row_t stored = db_query(db, probation_idle, value_number(version_id));
    if (!row_exists(stored))
        return;
    probation_tally_t tally = {row_number(stored, "passes"), row_number(stored, "passes_needed")};
    ROWS_EACH (row, stored)
        if (row_number(row, "suspect"))
            probation_count(&tally, row_number(row, "suspect"), false);

    int64_t seen_event = row_number(stored, "seen_event");
    ROWS_EACH (run, db_query(db, probation_runs, value_number(version_id),
                             value_number(probation_runs_wanted(&tally)),
                             value_number(db_settings(db)->timeout_s * 1000))) {
        if (!probation_count(&tally, row_number(run, "job_id"), row_number(run, "has_passed")))
            break;
        seen_event = row_number(run, "number");
    }
    /* The new flow has no job, so it is due at once, and a scheduler takes its first step. */
    bool needs_check = probation_needs_check(&tally);
    db_news(db)->flows += needs_check;
    db_send(db, probation_save, value_number(version_id), value_number(seen_event),
            value_number(tally.passes), probation_suspects(db, &tally.suspects),
            value_number(needs_check));
}
