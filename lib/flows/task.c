#include "flows/task.h"

#include "base/json_compare.h"
#include "base/text.h"
#include "store/chunk.h"
#include "store/ending.h"

#define SHOWN_BYTES 200

const queued_job_t *task_add_all(db_t *db, int64_t flow_id, job_owner_t owner, const char *check,
                                 const order_t *orders, size_t count)
{
    job_spec_t *specs = db_alloc(db, count, sizeof(*specs));
    for (size_t i = 0; i < count; i++)
        specs[i] = orders[i].job;
    const queued_job_t *jobs = job_queue(db, owner, specs, count);

    static const Oid types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,  TYPE_TEXT,
                                TYPE_BIGINT, TYPE_TEXT,   TYPE_BYTEA, TYPE_BIGINT};
    table_t tasks = db_table(db, types, ARRAY_LEN(types));
    bool may_be_due = true;
    for (size_t i = 0; i < count; i++) {
        const order_t *order = &orders[i];
        table_add(&tasks, value_number(flow_id), value_number(jobs[i].id), value_string(check),
                  value_string(order->purpose), value_number(order->round),
                  value_text(order->label), value_binary(chunk_keep_json(db, order->expected)),
                  value_number(jobs[i].is_cached));
        may_be_due &= jobs[i].is_cached;
    }
    db_post_table(db, SQL_task_add, &tasks);
    db_news(db)->flows += may_be_due; /* No job's end may be left to wake a scheduler. */
    return jobs;
}

static bytes_t shown_inputs(db_t *db, row_t row)
{
    bytes_t head = row_bytes(row, "inputs_head");
    int64_t size = payload_size(row_bytes(row, "inputs"));
    if (!head.data || size <= SHOWN_BYTES)
        return head;
    return bytes_of(db_format(db, "%.*s… (%" PRId64 " bytes)",
                              BYTES_FORMAT(text_head(head, SHOWN_BYTES / 3)), size));
}

/* The code that a hidden job runs can write into these texts, and verdicts quote them. */
static void withhold_texts(task_t *task)
{
    task->error_type = task->warnings = task->runtime = BYTES_NONE;
    task->error_message = bytes_of("it ran hidden tests, so only an operator may read why");
}

tasks_t task_load_all(db_t *db, int64_t flow_id)
{
    row_t rows = db_query(db, task_list, value_number(flow_id), value_number(SHOWN_BYTES));
    tasks_t tasks = {db_alloc(db, rows_count(rows), sizeof(task_t)), rows_count(rows)};
    ROWS_EACH (row, rows)
        tasks.items[row.index] = (task_t){
            .job_id = row_number(row, "job_id"),
            .kind = kind_parse(row_bytes(row, "kind")),
            .check = row_bytes(row, "check_name"),
            .purpose = row_bytes(row, "purpose"),
            .label = row_bytes(row, "label"),
            .round = row_number(row, "round"),
            .retries = row_number(row, "retries"),
            .is_cached = row_number(row, "is_cached"),
            .is_judged = row_number(row, "is_judged"),
            .outcome = outcome_parse(row_bytes(row, "outcome")),
            .error_type = row_bytes(row, "error_type"),
            .error_message = row_bytes(row, "error_message"),
            .warnings = row_bytes(row, "warnings"),
            .runtime = row_bytes(row, "runtime"),
            .wall_ms = (double)row_number(row, "wall_us") / 1000,
            .memory_bytes = row_number(row, "memory_peak_bytes"),
            .inputs = row_bytes(row, "inputs"),
            .output = row_bytes(row, "output"),
            .files = row_bytes(row, "files"),
            .expected = row_bytes(row, "expected"),
            .shown_inputs = shown_inputs(db, row),
        };
    ITEMS_EACH (task, tasks)
        if (kinds[task->kind].is_hidden)
            withhold_texts(task);
    return tasks;
}

/* An output that cannot be read gives no report, or a difference. No check takes either for a pass.
 */
void task_read_output(db_t *db, task_t *task)
{
    if (task->outcome != OUTCOME_OK || !task->output.data)
        return;
    /* Its answer stays a payload. What a script has printed is made one, since it may be long. */
    if (task->kind == KIND_SEALED_TRIAL) {
        task->output = chunk_keep_json(db, task->output);
        return;
    }
    fault_t unused;
    chunk_store_t store = chunk_store(db);
    CLEANUP(buffer_free) buffer_t output = {0};
    payload_read(&store, task->output, &output, &unused);
    if (task->expected.data) {
        CLEANUP(buffer_free) buffer_t expected = {0};
        payload_read(&store, task->expected, &expected, &unused);
        task->difference = arena_keep(
            db_arena(db), json_difference(buffer_bytes(&expected), buffer_bytes(&output)), free);
        return;
    }
    const char *flaw = NULL;
    task->report = report_decode(task->kind, buffer_bytes(&output), db_arena(db), &flaw);
    if (flaw)
        task->report_flaw = db_format(db, "its report cannot be read: %s", flaw);
}

void task_retry_lost(db_t *db, int64_t flow_id, job_owner_t owner)
{
    row_t lost = db_query(db, task_lost, value_number(flow_id));
    job_spec_t *specs = db_alloc(db, rows_count(lost), sizeof(*specs));
    ROWS_EACH (job, lost)
        specs[job.index] = job_spec_of_row(job);
    const queued_job_t *jobs = job_queue(db, owner, specs, rows_count(lost));

    array_t *old_ids = db_array(db, TYPE_BIGINT), *new_ids = db_array(db, TYPE_BIGINT);
    ROWS_EACH (job, lost) {
        array_add(old_ids, row_value(job, "id"));
        array_add(new_ids, value_number(jobs[job.index].id));
    }
    db_send(db, task_replace, value_number(flow_id), value_array(old_ids), value_array(new_ids));
}

void task_cancel_unshared(db_t *db, int64_t flow_id)
{
    bytes_t jobs = row_bytes(db_query(db, task_unshared_jobs, value_number(flow_id)), "jobs");
    if (jobs.data)
        ending_cancel(db, value_binary(jobs));
}
