/* The stage `memory` asks whether the version works with the tables that the main memory has. The
 * other stages give it an empty database, where `CREATE TABLE IF NOT EXISTS` always has its way.
 *
 * The first job runs on the worker that holds the main memory, and saves a database that has its
 * schema and no rows. The second round gets that file, on any worker. It repeats inputs that went
 * well in `edge_cases`, and compares the source's table definitions with the schema. The schema has
 * other reflexes' tables too, so only operators may read these jobs. */
#include "rules/promotion/facts.h"
#include "rules/promotion/reports.h"

#define PURPOSE_DRIFT "drift"
#define PURPOSE_REPEAT "on_schema"
#define REPEATS_MAX 20
#define SHOWN_MAX 3

#define HOW_TO_MIGRATE \
    "`CREATE TABLE IF NOT EXISTS` leaves an existing table as it is, so migrate it in the " \
    "reflex: if `PRAGMA table_info(t)` lacks the column c, run `ALTER TABLE t ADD COLUMN c`. " \
    "If the table is another reflex's, give yours another name"

static job_spec_t job_on(const facts_t *facts, kind_t kind, bytes_t files, bytes_t inputs)
{
    job_spec_t job = promotion_job(facts->promotion, kind, inputs);
    job.mounts.files = files;
    job.audience.kind = AUDIENCE_OPERATORS;
    return job;
}

/* The tasks come in the order in which they were queued, so the examples are first. */
static void order_second_round(const facts_t *facts, const task_t *schema, ruling_t *ruling)
{
    ruling_order(ruling,
                 (order_t){PURPOSE_DRIFT, job_on(facts, KIND_DRIFT, schema->files, BYTES_NONE)});
    ITEMS_EACH (task, facts->tasks) {
        bool is_input = bytes_is(task->purpose, PURPOSE_EXAMPLE) ||
                        bytes_is(task->purpose, PURPOSE_EARLIER) ||
                        bytes_is(task->purpose, PURPOSE_DERIVED);
        if (is_input && task->outcome == OUTCOME_OK && ruling->orders.count <= REPEATS_MAX)
            ruling_order(ruling, (order_t){PURPOSE_REPEAT,
                                           job_on(facts, KIND_TRIAL, schema->files, task->inputs),
                                           .label = task->label});
    }
}

/* What SQLite's errors mean here. Some would not occur if the tables had their rows, or once
 * another reflex has run, so only a person can judge those. */
static const struct {
    const char *words;
    verdict_t verdict;
} errors[] = {
    {"no such column", VERDICT_FAILED},
    {"has no column named", VERDICT_FAILED},
    {"values were supplied", VERDICT_FAILED},
    {"ON CONFLICT clause does not match", VERDICT_FAILED},
    {"NOT NULL constraint failed", VERDICT_FAILED},
    {"CHECK constraint failed", VERDICT_FAILED},
    {"datatype mismatch", VERDICT_FAILED},
    {"FOREIGN KEY constraint failed", VERDICT_PASSED},
};

/* An error that is not SQLite's may come of the missing rows, if the input had rows before. */
static verdict_t meaning_of(const task_t *task, bool had_rows)
{
    if (task->outcome == OUTCOME_OK)
        return VERDICT_PASSED;
    bytes_t message = task->error_message;
    for (size_t i = 0; i < ARRAY_LEN(errors) && message.data; i++)
        if (memmem(message.data, message.size, errors[i].words, strlen(errors[i].words)))
            return errors[i].verdict;
    bool is_of_sqlite = bytes_is(task->error_type, "OperationalError") ||
                        bytes_is(task->error_type, "IntegrityError");
    return had_rows && !is_of_sqlite ? VERDICT_PASSED : VERDICT_WAITING;
}

static void conclude(const facts_t *facts, const strings_t *missing, ruling_t *ruling)
{
    CLEANUP(buffer_free) buffer_t shown = {0};
    json_t *columns = json_array(), *faults = json_array();
    ITEMS_EACH (column, *missing) {
        buffer_format(&shown, "\nthe main memory has no column %s", *column);
        json_array_append_new(columns, json_string(*column));
    }
    verdict_t verdict = missing->count > 0 ? VERDICT_FAILED : VERDICT_PASSED;
    size_t tried = 0, worked = 0;
    ITEMS_EACH (task, facts->tasks) {
        if (!bytes_is(task->purpose, PURPOSE_REPEAT))
            continue;
        tried++;
        worked += task->outcome == OUTCOME_OK;
        verdict_t meaning = meaning_of(task, facts->promotion->has_mock_memory);
        verdict = MAX(verdict, meaning);
        if (meaning != VERDICT_PASSED)
            json_array_append_new(faults, task_evidence(task));
        if (meaning != VERDICT_PASSED && json_array_size(faults) <= SHOWN_MAX) {
            buffer_format(&shown, "\n");
            task_describe(task, &shown);
        }
    }
    ruling->evidence = json_pack("{s:I, s:o, s:o}", "inputs", (json_int_t)tried, "missing_columns",
                                 columns, "faults", faults);
    if (verdict == VERDICT_FAILED)
        ruling_give(ruling, verdict, "it does not fit the main memory's tables. " HOW_TO_MIGRATE);
    else if (verdict == VERDICT_WAITING)
        ruling_give(ruling, verdict,
                    "it fails on the main memory's tables, perhaps only because they are tried "
                    "without their rows, so a person must decide");
    else if (tried == 0)
        ruling_give(ruling, VERDICT_SKIPPED,
                    "no input has ended ok, so it was not run on the main memory's schema");
    else
        ruling_give(ruling, verdict, "%zu of %zu input%s worked on the main memory's schema%s",
                    worked, PLURAL(tried), worked < tried ? "; the others may need its rows" : "");
    buffer_add(&ruling->detail, buffer_bytes(&shown));
}

void stage_memory(const facts_t *facts, ruling_t *ruling)
{
    const task_t *schema = tasks_find(&facts->tasks, PURPOSE_SCHEMA),
                 *drift = tasks_find(&facts->tasks, PURPOSE_DRIFT);
    const schema_report_t *report = schema ? schema->report : NULL;
    if (!facts->promotion->uses_memory)
        ruling_give(ruling, VERDICT_SKIPPED, "it does not call memory()");
    else if (!schema)
        ruling_order(ruling,
                     (order_t){PURPOSE_SCHEMA, job_on(facts, KIND_SCHEMA, BYTES_NONE, BYTES_NONE)});
    else if (!report)
        ruling_give(ruling, VERDICT_WAITING, "the main memory's schema could not be read: %.*s",
                    BYTES_FORMAT(task_why_no_report(schema)));
    else if (report->tables == 0)
        ruling_give(ruling, VERDICT_PASSED, "the main memory has no tables yet");
    else if (!drift)
        order_second_round(facts, schema, ruling);
    else if (ruling_require_report(ruling, drift, "comparing its tables with the main memory's"))
        conclude(facts, drift->report, ruling);
}
