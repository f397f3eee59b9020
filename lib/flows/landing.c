#include "flows/landing.h"

#include "flows/landing_end.h"
#include "flows/review.h"
#include "flows/task.h"
#include "rules/landing/checks.h"
#include "rules/landing/facts.h"
#include "rules/repository/export.h"
#include "store/chunk.h"
#include "store/trunk.h"

#define EXPORT "export"
#define EXPORT_TRIES 3
#define REASONS_TOLD_MAX 4

void landing_start_over(db_t *db, int64_t id)
{
    task_cancel_unshared(db, id);
    db_send(db, landing_forget, value_number(id));
}

static void hand_to_lander(flow_t *flow, row_t landing)
{
    trunk_await_lander(flow->db, row_number(landing, "project_id"), flow->id);
}

static void end(flow_t *flow, row_t landing, flow_state_t state, const char *reason)
{
    landing_end(flow, (landing_outcome_t){state, .reason = bytes_of(reason)});
    if (row_number(landing, "project_id"))
        trunk_wake_lander(flow->db, row_number(landing, "project_id"));
}

/* Returns what the gate's rules need in order to run jobs on the verdict's terms. */
static patch_facts_t patch_of(const flow_t *flow, row_t landing, bytes_t tarball, bytes_t diff)
{
    json_t *terms = db_json(flow->db, row_bytes(landing, "terms"));
    landing_adapt_terms(terms);
    return (patch_facts_t){
        .id = flow->id,
        .token_id = flow->owner.token_id,
        .bot = row_bytes(landing, "bot"),
        .tarball = tarball,
        .diff = diff,
        .project_id = row_number(landing, "project_id"),
        .is_on_branch = true,
        .is_in_queue = true,
        .terms = terms,
        .usual_memory_mb = db_settings(flow->db)->suite_memory_mb,
        .timeout_ms_max = db_settings(flow->db)->timeout_max_s * 1000,
        .must_pass = db_json(flow->db, row_bytes(landing, "must_pass")),
    };
}

static void order_export(flow_t *flow, row_t landing)
{
    patch_facts_t patch = patch_of(flow, landing, row_bytes(landing, "judged_tarball"),
                                   row_bytes(landing, "judged_diff"));
    CLEANUP(ruling_free) ruling_t unsent = {0};
    job_spec_t job =
        patch_job(&(facts_t){.patch = &patch}, &unsent, KIND_EXPORT, TREE_PATCHED, json_object());
    flow_order(flow, NULL, &(order_t){EXPORT, job}, 1);
}

static void take_export(flow_t *flow, row_t landing, task_t *job)
{
    db_t *db = flow->db;
    task_read_output(db, job);
    const export_report_t *report = job->report;
    const char *judged = landing_judged_tree(db_json(db, row_bytes(landing, "summary")), "after");
    bytes_t why = export_why_unusable(job);
    if (why.data) {
        end(flow, landing, report ? FLOW_FAILED : FLOW_NOT_JUDGED,
            db_format(db, "its files could not be read (job %" PRId64 "): %.*s", job->job_id,
                      BYTES_FORMAT(why)));
    } else if (!string_is(report->tree, judged)) {
        end(flow, landing, FLOW_NOT_JUDGED,
            db_format(db,
                      "it now gives the tree %s (job %" PRId64 "), which is not the one that was "
                      "judged; submit it again",
                      report->tree, job->job_id));
    } else {
        db_send(db, landing_store_files, value_number(flow->id), value_binary(job->files));
        landing_start_over(db, flow->id);
        hand_to_lander(flow, landing);
    }
}

static void export_files(flow_t *flow, row_t landing)
{
    if (flow->interrupted && row_number(landing, "setbacks") + 1 < EXPORT_TRIES) {
        db_send(flow->db, landing_note_setback, value_number(flow->id));
        landing_start_over(flow->db, flow->id);
        order_export(flow, landing);
    } else if (flow->obstacle) {
        end(flow, landing, FLOW_NOT_JUDGED,
            db_format(flow->db, "its files could not be read, since %s", flow->obstacle));
    } else if (flow->tasks.count == 0) {
        order_export(flow, landing);
    } else {
        take_export(flow, landing, flow->tasks.items);
    }
}

static int load_accepted_verdict(db_t *db, row_t landing, landing_facts_t *facts, fault_t *fault)
{
    bytes_t lists = BYTES_NONE;
    if (chunk_read(db, row_bytes(landing, "lists"), &lists, fault) < 0)
        return fault_wrap(fault, "read the verdict");
    facts->lists = db_json(db, lists);
    facts->summary = db_json(db, row_bytes(landing, "summary"));
    ROWS_EACH (row, db_query(db, landing_verdicts, row_value(landing, "judged_id"))) {
        size_t place = checklist_find(&patch_checklist, row_bytes(row, "name"));
        if (place < CHECK_COUNT)
            facts->checks[place] =
                (accepted_check_t){row_number(row, "is_waived"),
                                   verdict_parse(row_bytes(row, "verdict")) == VERDICT_FAILED,
                                   db_json(db, row_bytes(row, "evidence"))};
    }
    return 0;
}

static void store_judgement(flow_t *flow, row_t landing, const char *stage, const json_t *failure,
                            const json_t *flaky)
{
    db_send(flow->db, landing_store_judgement, value_number(flow->id), value_string(stage),
            value_text(db_json_text(flow->db, failure)), value_text(db_json_text(flow->db, flaky)));
    hand_to_lander(flow, landing);
}

static json_t *failure_of(db_t *db, bytes_t summary, json_t *tests, json_t *paths)
{
    return db_json_keep(db,
                        json_pack("{s:o, s:o, s:o}", "summary", evidence_text(summary, SIZE_MAX),
                                  "tests", tests ? json_incref(tests) : json_array(), "paths",
                                  paths ? json_incref(paths) : json_array()));
}

/* Appends the first reasons of each check that has stopped the candidate. */
static void add_reasons(const review_t *review, buffer_t *out)
{
    for (size_t place = 0; place < landing_checklist.count; place++) {
        const stored_verdict_t *stored = &review->facts.verdicts[place];
        size_t count = stored->verdict == VERDICT_PASSED ? 0 : json_array_size(stored->reasons);
        for (size_t i = 0; i < MIN(count, REASONS_TOLD_MAX); i++)
            buffer_join(out, "; ", bytes_of(json_string_value(json_array_get(stored->reasons, i))));
        if (count > REASONS_TOLD_MAX)
            buffer_add(out, bytes_of("; and more"));
    }
}

/* The checks may have given their verdicts in different steps, so their evidence is read back. */
static void conclude(const review_t *review, row_t landing, flow_state_t state)
{
    flow_t *flow = review->flow;
    json_auto_t *found = json_object();
    ROWS_EACH (row, db_query(flow->db, landing_verdicts, value_number(flow->id)))
        json_object_update(found, db_json(flow->db, row_bytes(row, "evidence")));
    const json_t *flaky = json_object_get(found, "flaky");
    if (state == FLOW_PASSED) {
        store_judgement(flow, landing, "passed", NULL, flaky);
        return;
    }
    CLEANUP(buffer_free) buffer_t summary = {0};
    add_reasons(review, &summary);
    bool is_to_blame = checklist_conclude(&landing_checklist, &review->facts) == FLOW_FAILED;
    store_judgement(flow, landing, is_to_blame ? "failing" : "unjudged",
                    failure_of(flow->db, buffer_bytes(&summary), json_object_get(found, "tests"),
                               json_object_get(found, "paths")),
                    flaky);
}

/* The checks count on the reports of earlier steps' jobs, which can be missing if the database
 * fails during this step. */
static int require_earlier_jobs(review_t *review, size_t place, ruling_t *ruling, fault_t *fault)
{
    (void)fault;
    const task_t *missing = place > 0 ? patch_find_missing_job(&review->facts.tasks) : NULL;
    if (missing) {
        ruling->cannot_be_judged = true;
        ruling_add_reason(ruling, VERDICT_SKIPPED, PATCH_NOT_JUDGED "job %" PRId64 " is gone: %.*s",
                          missing->job_id, BYTES_FORMAT(task_why_no_report(missing)));
    }
    return 1;
}

static int judge_candidate(flow_t *flow, row_t landing, fault_t *fault)
{
    if (flow->obstacle) {
        const char *summary = db_format(flow->db, PATCH_NOT_JUDGED "%s", flow->obstacle);
        store_judgement(flow, landing, "unjudged",
                        failure_of(flow->db, bytes_of(summary), NULL, NULL), NULL);
        return 0;
    }
    landing_facts_t candidate = {row_bytes(landing, "candidate_tarball"),
                                 row_number(landing, "is_revert")};
    if (load_accepted_verdict(flow->db, landing, &candidate, fault) < 0)
        return fault_code(fault);
    review_t review = review_open(flow);
    CLEANUP(patch_facts_free)
    patch_facts_t patch =
        patch_of(flow, landing, row_bytes(landing, "parent_tarball"), row_bytes(landing, "diff"));
    patch_facts_analyse(&patch, &flow->tasks);
    review.facts.patch = &patch;
    review.facts.landing = &candidate;
    review.before_check = require_earlier_jobs;

    flow_state_t state;
    if (review_run(&review, &state, fault) < 0)
        return fault_code(fault);
    if (state != FLOW_RUNNING)
        conclude(&review, landing, state);
    return 0;
}

/* The owner token only groups the jobs, for their cache and their turns. It lends them no rights,
 * so it makes no difference if it has been revoked. */
static int step(flow_t *flow, fault_t *fault)
{
    row_t landing = db_query(flow->db, landing_facts, value_number(flow->id));
    if (!row_exists(landing))
        return 0; /* The unit has failed. */
    flow->owner.labels = row_bytes(landing, "labels");
    bytes_t stage = row_bytes(landing, "stage");
    if (!row_number(landing, "project_id"))
        end(flow, landing, FLOW_CANCELLED, "its project has been removed");
    else if (bytes_is(stage, "exporting"))
        export_files(flow, landing);
    else if (bytes_is(stage, "testing"))
        return judge_candidate(flow, landing, fault);
    else
        hand_to_lander(flow, landing);
    return 0;
}

/* The lander has a candidate judged again if a job is lost, so the flow itself retries none. */
const flow_type_t landing_flow = {"landing", step, .retries_max = 0, &landing_checklist};
