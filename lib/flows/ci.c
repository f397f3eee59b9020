#include "flows/ci.h"

#include "base/tree.h"
#include "flows/task.h"
#include "rules/ci/merge.h"
#include "store/chunk.h"
#include "store/ending.h"
#include "store/project.h"
#include "store/test_history.h"
#include "store/trunk.h"

/* A run during one of its steps. */
typedef struct {
    flow_t *flow;
    db_t *db;
    row_t facts; /* A row of ci_run_facts.sql. */
    ci_request_t request;
} stepping_t;

static void end(const stepping_t *self, flow_state_t state, const char *reason)
{
    flow_end(self->flow, state);
    flow_notify(self->flow, "ci_finished",
                db_format(self->db, "CI run %" PRId64 " of %.*s has ended as %s%s%s",
                          self->flow->id, ROW_FORMAT(self->facts, "project"),
                          flow_state_name(state), reason ? ": " : "", reason ? reason : ""));
}

static void end_without_result(const stepping_t *self, flow_state_t state, const char *reason)
{
    db_send(self->db, ci_run_finish, value_number(self->flow->id), value_string(reason), VALUE_NULL,
            VALUE_NULL, VALUE_NULL, VALUE_NULL, VALUE_NULL, VALUE_NULL, VALUE_NULL);
    end(self, state, reason);
}

static stepping_t load(flow_t *flow)
{
    const settings_t *settings = db_settings(flow->db);
    row_t facts = db_query(flow->db, ci_run_facts, value_number(flow->id),
                           value_number(flow->owner.token_id));
    ci_request_t request = {
        .id = flow->id,
        .token_id = flow->owner.token_id,
        .project = row_bytes(facts, "project"),
        .names_project = row_number(facts, "names_project"),
        .tarball = row_bytes(facts, "tarball"),
        .variables = row_bytes(facts, "variables"),
        .shards = MAX(row_number(facts, "shards"), 1),
        .limits = {row_number(facts, "timeout_ms"), row_number(facts, "memory_mb")},
        .is_untrusted = row_number(facts, "is_untrusted"),
        .may_install = row_number(facts, "may_install"),
        .usual_memory_mb = settings->suite_memory_mb,
        .artifacts_mb = settings->artifacts_mb,
    };
    return (stepping_t){flow, flow->db, facts, request};
}

static void warn(const stepping_t *self, bytes_t lines)
{
    if (lines.size > 0)
        db_send(self->db, ci_run_warn, value_number(self->flow->id), value_text(lines));
}

static const queued_job_t *order(const stepping_t *self, orders_t orders)
{
    value_t id = value_number(self->flow->id);
    const queued_job_t *jobs = flow_order(self->flow, NULL, orders.items, orders.count);
    array_t *ids = db_array(self->db, TYPE_BIGINT);
    for (size_t i = 0; i < orders.count; i++)
        array_add(ids, value_number(jobs[i].id));
    db_send(self->db, ci_run_prioritise, id, value_array(ids));
    news_add_job(db_news(self->db), self->flow->id); /* A command waits to follow their output. */
    return jobs;
}

static void order_survey(const stepping_t *self)
{
    db_t *db = self->db;
    json_auto_t *inputs = json_pack("{s:O?, s:O?}", "requirements",
                                    db_json(db, row_bytes(self->facts, "requirements")), "command",
                                    db_json(db, row_bytes(self->facts, "command")));
    job_spec_t job = {KIND_SURVEY,
                      {.tarball = self->request.tarball},
                      .limits = {.memory_mb = self->request.limits.memory_mb},
                      .inputs = db_json_text(db, inputs)};
    order(self, (orders_t){&(order_t){PURPOSE_SURVEY, job}, 1});
}

/* Asks the project for the plan's secrets and hosts. If they are refused, the run ends. */
static bool obtain_grant(const stepping_t *self, const repository_plan_t *plan,
                         project_grant_t *ret_grant)
{
    fault_t why;
    project_request_t request = {
        .token_id = self->request.token_id,
        .project = self->request.names_project ? self->request.project : BYTES_NONE,
        .is_untrusted = self->request.is_untrusted,
    };
    if (project_grant(self->db, &request, plan, ret_grant, &why) == 0)
        return true;
    end_without_result(self, FLOW_NOT_JUDGED, db_format(self->db, "%s", why.message));
    return false;
}

/* The shards divide the tests by how long each took in an earlier run, so they get its reports. */
static bytes_t earlier_reports(const stepping_t *self)
{
    db_t *db = self->db;
    buffer_t manifest = {0};
    ROWS_EACH (row, db_query(db, ci_run_earlier, value_number(self->flow->id)))
        tree_add(&manifest, bytes_of(db_format(db, GIVEN_FOLDER "earlier/%d", row.index)),
                 row_bytes(row, "output"));
    return chunk_keep(db, arena_keep_buffer(db_arena(db), &manifest));
}

static void order_shards(stepping_t *self, const repository_plan_t *plan)
{
    project_grant_t grant = {0};
    if (!obtain_grant(self, plan, &grant))
        return;
    self->request.hosts = grant.hosts;
    if (self->request.shards > 1)
        self->request.earlier_reports = earlier_reports(self);
    orders_t orders =
        orders_of_shards(db_arena(self->db), &self->request, plan, &self->flow->tasks);
    project_give_secrets(self->db, &grant, order(self, orders), orders.count);
    db_send(self->db, ci_run_erase_variables, value_number(self->flow->id));
}

static void note_setup(const stepping_t *self, bool is_cached, double seconds)
{
    db_send(self->db, ci_run_note_setup, value_number(self->flow->id), value_number(is_cached),
            value_real(seconds));
}

static void note_plan(const stepping_t *self, const survey_report_t *report)
{
    db_t *db = self->db;
    const repository_plan_t *plan = report->plan;
    json_auto_t *matrix = json_array();
    ITEMS_EACH (variant, plan->variants)
        if (plan->variants.count > 1 || variant->name[0])
            json_array_append_new(matrix, json_string(variant->name));
    db_send(db, ci_run_note_plan, value_number(self->flow->id), value_string(report->tree),
            value_text(db_json_text(db, plan->variants.items[0].test)),
            value_text(db_json_text(db, matrix)));
    if (self->request.is_untrusted && plan->secrets.count + plan->hosts.count > 0)
        warn(self,
             bytes_of("the run is untrusted, so it gets none of reflex.yaml's secrets and hosts"));
}

/* Whatever can be refused is refused here, before anything of the repository runs. */
static void take_plan(stepping_t *self, const survey_report_t *report)
{
    const char *why = orders_why_refused(db_arena(self->db), &self->request, report->plan);
    if (why) {
        end_without_result(self, FLOW_NOT_JUDGED, why);
        return;
    }
    note_plan(self, report);
    orders_t setups = orders_of_setups(db_arena(self->db), &self->request, report->plan);
    if (setups.count == 0) {
        note_setup(self, true, 0);
        order_shards(self, report->plan);
    } else if (obtain_grant(self, report->plan, &(project_grant_t){0})) {
        order(self, setups);
    }
}

static const char *explain_failed_setup(const stepping_t *self, const task_t *setup)
{
    db_t *db = self->db;
    const char *hint = "";
    if (!self->request.may_install) {
        row_t token = db_query(db, token_name, value_number(self->request.token_id));
        hint =
            db_format(db,
                      ". It had no network%s; an operator can allow that with `reflex "
                      "thresholds set %.*s may_install=true`",
                      self->request.is_untrusted ? ", since the run is untrusted and its worker "
                                                   "has no trusted run's set-up of the same files"
                                                 : "",
                      ROW_FORMAT(token, "name"));
    }
    bytes_t why = repository_why_unfinished(setup);
    return db_format(
        db, "the %.*s failed, so no test ran: %.*s; `reflex logs %" PRId64 "` prints its log%s",
        BYTES_FORMAT(setup->label), BYTES_FORMAT(why), setup->job_id, hint);
}

/* The set-ups ran side by side, so the run's time is that of the longest. */
static void take_setups(stepping_t *self, const repository_plan_t *plan)
{
    const task_t *failed = NULL;
    bool is_cached = true;
    double seconds = 0;
    ITEMS_EACH (task, self->flow->tasks) {
        if (!bytes_is(task->purpose, PURPOSE_SETUP))
            continue;
        task_read_output(self->db, task);
        warn(self, task->warnings);
        const setup_report_t *report = task->report;
        is_cached &= report && report->is_cached;
        seconds = MAX(seconds, report ? report->seconds : task->wall_ms / 1000);
        if (!failed && repository_why_unfinished(task).data)
            failed = task;
    }
    note_setup(self, is_cached, seconds);
    if (failed)
        end_without_result(self, FLOW_NOT_JUDGED, explain_failed_setup(self, failed));
    else
        order_shards(self, plan);
}

static void follow_survey(stepping_t *self, task_t *survey)
{
    task_read_output(self->db, survey);
    const survey_report_t *report = survey->report;
    if (report && report->unusable) {
        end_without_result(self, FLOW_NOT_JUDGED, report->unusable);
    } else if (!report || !report->plan) {
        bytes_t why = report ? bytes_of("its report has no plan") : task_why_no_report(survey);
        end_without_result(self, FLOW_NOT_JUDGED,
                           db_format(self->db,
                                     "the repository could not be read on the fleet: %.*s",
                                     BYTES_FORMAT(why)));
    } else if (tasks_find(&self->flow->tasks, PURPOSE_SETUP)) {
        take_setups(self, report->plan);
    } else {
        warn(self, survey->warnings);
        take_plan(self, report);
    }
}

/* Reads each shard's report, and as many of their manifests as one payload could hold. */
static void read_shards(const stepping_t *self)
{
    int64_t bytes_left = PAYLOAD_VALUE_MAX / 2; /* The paths will grow by their folders. */
    ITEMS_EACH (task, self->flow->tasks) {
        if (!bytes_is(task->purpose, PURPOSE_SHARD))
            continue;
        fault_t unused; /* The merge reports a manifest that is left unread. */
        task_read_output(self->db, task);
        warn(self, task->warnings);
        bytes_left -= payload_size(task->files);
        if (bytes_left >= 0)
            chunk_read(self->db, task->files, &task->files, &unused);
    }
}

static void merge(const stepping_t *self)
{
    db_t *db = self->db;
    flow_t *flow = self->flow;
    read_shards(self);
    strings_t matrix =
        decode_strings(&(decoding_t){db_arena(db)}, db_json(db, row_bytes(self->facts, "matrix")));
    merged_t merged = merge_shards(&flow->tasks, matrix, self->request.shards, db_arena(db));
    bytes_t lists = db_json_text(db, merged.lists);
    if ((int64_t)MAX(lists.size, merged.artifacts.size) > PAYLOAD_VALUE_MAX)
        merged.fault =
            db_format(db, "the shards' results take over %d MiB together; run fewer tests at once",
                      (int)(PAYLOAD_VALUE_MAX / MIB));
    if (merged.fault) {
        end_without_result(self, FLOW_NOT_JUDGED, merged.fault);
        return;
    }
    db_send(db, ci_run_finish, value_number(flow->id), value_string(merged.reason),
            value_number(merged.status), value_number(merged.counts[TEST_PASSED]),
            value_number(merged.counts[TEST_FAILED]), value_number(merged.counts[TEST_ERROR]),
            value_number(merged.counts[TEST_SKIPPED]), value_binary(chunk_keep(db, lists)),
            value_binary(chunk_keep(db, merged.artifacts)));
    test_history_add_ci_run(db, flow->id, json_object_get(merged.lists, "tests"));
    end(self, merged.status == 0 ? FLOW_PASSED : FLOW_FAILED, merged.reason);
}

/* The run's own jobs may be too few, or none, to wake the workers that were kept idle for it. */
static void release_outranked(const stepping_t *self)
{
    if (row_number(self->facts, "outranks"))
        news_add_queued(db_news(self->db), 1, true);
}

static int step(flow_t *flow, fault_t *fault)
{
    (void)fault;
    stepping_t self = load(flow);
    release_outranked(&self);
    if (flow->obstacle) {
        bool is_cancelled = flow->interrupted && flow->interrupted->outcome == OUTCOME_CANCELLED;
        end_without_result(&self, is_cancelled ? FLOW_CANCELLED : FLOW_NOT_JUDGED, flow->obstacle);
    } else if (!self.request.tarball.data) {
        end_without_result(&self, FLOW_NOT_JUDGED, TRUNK_IS_GONE);
    } else if (tasks_find(&flow->tasks, PURPOSE_SHARD)) {
        merge(&self);
    } else if (flow->tasks.count > 0) {
        follow_survey(&self, &flow->tasks.items[0]);
    } else if (row_number(self.facts, "is_surveyed")) {
        order_survey(&self);
    } else {
        json_t *command = db_json(self.db, row_bytes(self.facts, "command"));
        order_shards(&self, orders_plain_plan(db_arena(self.db), command,
                                              row_bytes(self.facts, "packages")));
    }
    return 0;
}

void ci_cancel(flow_t *flow, const char *reason)
{
    stepping_t self = load(flow);
    release_outranked(&self);
    ending_cancel(flow->db,
                  row_value(db_query(flow->db, task_jobs, value_number(flow->id)), "jobs"));
    end_without_result(&self, FLOW_CANCELLED, reason);
}

/* A lost shard is not queued again, since its variables were erased when it ended. */
const flow_type_t ci_flow = {"ci", step, .retries_max = 0};
