#include "flows/ci.h"

#include "base/tree.h"
#include "flows/task.h"
#include "rules/ci/merge.h"
#include "store/chunk.h"
#include "store/ending.h"

#define PURPOSE_SURVEY "survey"

static void end_without_result(flow_t *flow, flow_state_t state, const char *reason)
{
    db_send(flow->db, ci_run_finish, value_number(flow->id), value_string(reason), VALUE_NULL,
            VALUE_NULL, VALUE_NULL, VALUE_NULL, VALUE_NULL, VALUE_NULL);
    flow_end(flow, state);
}

/* `run` is a row of ci_run_facts.sql. This takes over `inputs`. */
static job_spec_t job_of(db_t *db, row_t run, kind_t kind, json_t *inputs)
{
    return (job_spec_t){kind,
                        {.tarball = row_bytes(run, "tarball")},
                        .limits = {.memory_mb = row_number(run, "memory_mb")},
                        .inputs = db_json_text(db, db_json_keep(db, inputs))};
}

static void order_survey(flow_t *flow, row_t run)
{
    json_t *files = db_json(flow->db, row_bytes(run, "requirements"));
    job_spec_t job = job_of(flow->db, run, KIND_SURVEY, json_pack("{s:O?}", "requirements", files));
    flow_order(flow, NULL, &(order_t){PURPOSE_SURVEY, job}, 1);
}

/* The shards divide the tests by how long each took in an earlier run, so they get its reports. */
static bytes_t earlier_reports(const flow_t *flow)
{
    db_t *db = flow->db;
    buffer_t manifest = {0};
    ROWS_EACH (row, db_query(db, ci_run_earlier, value_number(flow->id)))
        tree_add(&manifest, bytes_of(db_format(db, GIVEN_FOLDER "earlier/%d", row.index)),
                 row_bytes(row, "output"));
    return chunk_keep(db, arena_keep_buffer(db_arena(db), &manifest));
}

static void order_shards(flow_t *flow, row_t run, bytes_t packages)
{
    db_t *db = flow->db;
    json_int_t count = row_number(run, "shards");
    json_t *command = db_json(db, row_bytes(run, "command"));
    bytes_t files = count > 1 ? earlier_reports(flow) : BYTES_NONE;
    order_t *orders = db_alloc(db, count, sizeof(*orders));
    for (json_int_t shard = 0; shard < count; shard++) {
        job_spec_t job = job_of(
            db, run, KIND_COMMAND,
            json_pack("{s:O, s:I, s:I}", "command", command, "shard", shard, "shards", count));
        job.mounts.files = files;
        job.wants = (wants_t){packages, row_bytes(run, "variables")};
        job.limits.timeout_ms = row_number(run, "timeout_ms");
        orders[shard] = (order_t){PURPOSE_SHARD, job, shard};
    }
    flow_order(flow, NULL, orders, count);
    db_send(db, ci_run_erase_variables, value_number(flow->id));
    news_add_job(db_news(db), flow->id); /* A command is waiting to follow the shards' output. */
}

static void take_survey(flow_t *flow, row_t run, task_t *survey)
{
    db_t *db = flow->db;
    task_read_output(db, survey);
    const survey_report_t *report = survey->report;
    if (!report) {
        end_without_result(flow, FLOW_NOT_JUDGED,
                           db_format(db, "the repository could not be read on the fleet: %.*s",
                                     BYTES_FORMAT(task_why_no_report(survey))));
    } else if (report->unusable) {
        end_without_result(flow, FLOW_NOT_JUDGED, report->unusable);
    } else {
        db_send(db, ci_run_note_survey, value_number(flow->id), value_string(report->tree),
                value_text(survey->warnings));
        order_shards(flow, run, bytes_of(report->packages));
    }
}

static void merge(flow_t *flow)
{
    db_t *db = flow->db;
    ITEMS_EACH (task, flow->tasks)
        if (bytes_is(task->purpose, PURPOSE_SHARD))
            task_read_output(db, task);
    merged_t merged = merge_shards(&flow->tasks, db_arena(db));
    bytes_t lists = db_json_text(db, merged.lists);
    if ((int64_t)lists.size > PAYLOAD_VALUE_MAX)
        merged.fault =
            db_format(db, "the shards' results take over %d MiB together; run fewer tests at once",
                      (int)(PAYLOAD_VALUE_MAX / MIB));
    if (merged.fault) {
        end_without_result(flow, FLOW_NOT_JUDGED, merged.fault);
        return;
    }
    db_send(db, ci_run_finish, value_number(flow->id), value_string(merged.reason),
            value_number(merged.status), value_number(merged.counts[TEST_PASSED]),
            value_number(merged.counts[TEST_FAILED]), value_number(merged.counts[TEST_ERROR]),
            value_number(merged.counts[TEST_SKIPPED]), value_binary(chunk_keep(db, lists)));
    flow_end(flow, merged.status == 0 ? FLOW_PASSED : FLOW_FAILED);
}

static int step(flow_t *flow, fault_t *fault)
{
    (void)fault;
    if (flow->obstacle) {
        bool is_cancelled = flow->interrupted && flow->interrupted->outcome == OUTCOME_CANCELLED;
        end_without_result(flow, is_cancelled ? FLOW_CANCELLED : FLOW_NOT_JUDGED, flow->obstacle);
        return 0;
    }
    if (tasks_find(&flow->tasks, PURPOSE_SHARD)) {
        merge(flow);
        return 0;
    }
    row_t run = db_query(flow->db, ci_run_facts, value_number(flow->id));
    if (flow->tasks.count > 0)
        take_survey(flow, run, &flow->tasks.items[0]);
    else if (row_number(run, "is_surveyed"))
        order_survey(flow, run);
    else
        order_shards(flow, run, row_bytes(run, "packages"));
    return 0;
}

void ci_cancel(flow_t *flow)
{
    ending_cancel(flow->db,
                  row_value(db_query(flow->db, task_jobs, value_number(flow->id)), "jobs"));
    end_without_result(flow, FLOW_CANCELLED, "stopped by a user");
}

/* A lost shard is not queued again, since its variables were erased when it ended. */
const flow_type_t ci_flow = {"ci", step, .retries_max = 0};
