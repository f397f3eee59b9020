#include "store/ledger.h"

#include "rules/trust.h"
#include "store/journal.h"
#include "store/probation.h"
#include "store/quarantine.h"

typedef struct {
    int64_t version_id;
    int64_t job_id;   /* A run's event has this, */
    int64_t token_id; /* and a person's event has this. */
    int delta;
    const char *cause;
} event_t;

typedef struct {
    int64_t id;
    int64_t events;
    int trust;
} reflex_t;

typedef struct {
    int64_t id; /* first, for compare_ids() */
    reflex_t *reflex;
    int streak;
    bool in_sandbox, is_verified;
    bool has_failed; /* One of the events that are being appended is a failed run of it. */
} version_t;

typedef struct {
    version_t *versions; /* by id */
    size_t count;
} standing_t;

static int compare_ids(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Locks the versions of these events and their reflexes, and reads their present scores and
 * streaks. */
static standing_t lock(db_t *db, const event_t *events, size_t count)
{
    array_t *ids = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < count; i++)
        array_add(ids, value_number(events[i].version_id));
    row_t rows = db_query(db, trust_lock, value_array(ids));

    standing_t standing = {db_alloc(db, rows_count(rows), sizeof(version_t)), rows_count(rows)};
    reflex_t *reflex = NULL;
    ROWS_EACH (row, rows) {
        if (!reflex || reflex->id != row_number(row, "reflex_id")) {
            reflex = db_alloc(db, 1, sizeof(*reflex));
            *reflex = (reflex_t){row_number(row, "reflex_id"), row_number(row, "events"),
                                 (int)row_number(row, "trust")};
        }
        standing.versions[row.index] =
            (version_t){row_number(row, "version_id"), reflex, (int)row_number(row, "streak"),
                        row_number(row, "in_sandbox"), row_number(row, "is_verified")};
    }
    qsort(standing.versions, standing.count, sizeof(version_t), compare_ids);
    return standing;
}

static const char *describe_streak(db_t *db, const version_t *version, const event_t *event)
{
    return db_format(db, "%d failures in a row, the last in run %" PRId64, version->streak,
                     event->job_id);
}

static void count_streak(db_t *db, version_t *version, const event_t *event)
{
    version->streak = trust_streak_next(version->streak, event->delta);
    version->has_failed |= event->delta < 0;
    if (trust_streak_notifies(version->streak, version->is_verified))
        journal_notify(
            db, "failing", version->id, event->job_id,
            db_format(db, "is verified and has had %s", describe_streak(db, version, event)));
    if (trust_streak_quarantines(version->streak, version->in_sandbox)) {
        version->in_sandbox = false;
        quarantine_version(db, version->id, 0, bytes_of(describe_streak(db, version, event)));
    }
}

static void append(db_t *db, standing_t standing, const event_t *events, size_t count)
{
    static const Oid types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT,
                                TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,   TYPE_BIGINT};
    table_t table = db_table(db, types, ARRAY_LEN(types));
    for (const event_t *event = events; event < events + count; event++) {
        version_t *version = bsearch(&event->version_id, standing.versions, standing.count,
                                     sizeof(version_t), compare_ids);
        if (!version)
            return; /* The unit has failed, so lock() found no rows. */
        reflex_t *reflex = version->reflex;
        reflex->trust = trust_next(reflex->trust, event->delta);
        reflex->events++;
        if (event->job_id)
            count_streak(db, version, event);
        table_add(&table, value_number(reflex->id), value_number(reflex->events),
                  value_number(version->id), value_id(event->job_id), value_id(event->token_id),
                  value_number(event->delta), value_number(reflex->trust),
                  value_string(event->cause), value_number(version->streak));
    }
    db_post_table(db, SQL_trust_write, &table);
    for (size_t i = 0; i < standing.count; i++)
        if (standing.versions[i].has_failed && !standing.versions[i].in_sandbox)
            probation_advance(db, standing.versions[i].id);
}

void ledger_score_runs(db_t *db, const scored_run_t *runs, size_t count)
{
    event_t *events = db_alloc(db, count, sizeof(*events));
    size_t scoring = 0;
    for (const scored_run_t *run = runs; run < runs + count; run++)
        if (trust_delta(run->outcome) != 0)
            events[scoring++] =
                (event_t){run->version_id, .job_id = run->job_id,
                          .delta = trust_delta(run->outcome), .cause = outcome_name(run->outcome)};
    if (scoring > 0)
        append(db, lock(db, events, scoring), events, scoring);
}

bool ledger_credit(db_t *db, int64_t version_id, int64_t token_id, const char *cause)
{
    event_t event = {version_id, .token_id = token_id, .delta = TRUST_PERSON_DELTA, .cause = cause};
    standing_t standing = lock(db, &event, 1);
    if (row_exists(db_query(db, trust_find_act, value_number(version_id), value_number(token_id),
                            value_string(event.cause))))
        return false;
    append(db, standing, &event, 1);
    return true;
}

void ledger_promote(db_t *db, int64_t version_id)
{
    event_t event = {version_id, .delta = TRUST_PROMOTION_DELTA, .cause = "promotion"};
    append(db, lock(db, &event, 1), &event, 1);
}
