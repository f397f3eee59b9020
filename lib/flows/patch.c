#include "flows/patch.h"

#include "flows/landing_request.h"
#include "flows/retest.h"
#include "rules/evidence/rule.h"
#include "rules/patch/findings.h"
#include "rules/patch/task/hidden.h"
#include "store/bot.h"
#include "store/chunk.h"
#include "store/test_history.h"

/* patch_verdict(), in the database, has the same words for the views. */
static const char *const state_words[FLOW_STATE_COUNT] = {
    [FLOW_RUNNING] = "being judged", [FLOW_AWAITING_APPROVAL] = "awaiting_approval",
    [FLOW_PASSED] = "accepted",      [FLOW_FAILED] = "rejected",
    [FLOW_NOT_JUDGED] = "invalid",
};

typedef struct {
    patch_facts_t *facts;
    bool lacks_a_job; /* A check could not be made, since a job that it counts on is gone. */
} judging_t;

static row_t load(flow_t *flow)
{
    row_t patch = db_query(flow->db, patch_facts, value_number(flow->id));
    flow->subject.bot_id = row_number(patch, "bot_id");
    return patch;
}

static hidden_task_t load_hidden_task(db_t *db, int64_t id)
{
    if (!id)
        return (hidden_task_t){0};
    row_t task = db_query(db, hidden_task_facts, value_number(id));
    return (hidden_task_t){
        .id = id,
        .name = row_bytes(task, "name"),
        .diff = row_bytes(task, "diff"),
        .manifest = row_bytes(task, "manifest"),
        .must_pass = db_json(db, row_bytes(task, "must_pass")),
        .keep_passing = db_json(db, row_bytes(task, "keep_passing")),
    };
}

/* Returns the summary that users see, which it first stores if a check has had its say. */
static const json_t *store_findings(const review_t *review, row_t patch)
{
    db_t *db = review->flow->db;
    if (!review->has_news)
        return db_json(db, row_bytes(patch, "summary"));
    json_t *summary = db_json_keep(db, findings_summary(&review->facts));
    json_t *earlier = db_json(db, row_bytes(patch, "summary"));
    bytes_t lists = BYTES_NONE, hidden = BYTES_NONE;
    if (earlier && ((const judging_t *)review->context)->lacks_a_job) {
        /* The earlier findings are now the only record of what the jobs showed. */
        json_object_set(earlier, "reasons", json_object_get(summary, "reasons"));
        summary = earlier;
    } else {
        lists = chunk_keep(db, db_json_text(db, db_json_keep(db, findings_lists(&review->facts))));
        hidden = db_json_text(db, db_json_keep(db, hidden_result(&review->facts)));
    }
    test_history_add_patch(db, review->flow->id, &review->facts);
    db_send(db, patch_store_findings, value_number(review->flow->id),
            value_text(db_json_text(db, summary)), value_binary(lists), value_text(hidden),
            value_number(hidden_returns_attempt(&review->facts)));
    return summary;
}

/* A patch that does not apply is the bot's doing. A base that cannot be used is not, and a retest
 * judges nothing new of the bot's. */
static bool teaches_bot(const review_t *review, row_t patch, flow_state_t state)
{
    return !row_number(patch, "retest_of") &&
           (state != FLOW_NOT_JUDGED ||
            review->facts.verdicts[review_find_cause(review)].verdict == VERDICT_FAILED);
}

static void notify_of_verdict(const flow_t *flow, const char *why)
{
    bool has_cause = flow->state != FLOW_PASSED && why;
    flow_notify(flow, "patch_decided",
                db_format(flow->db, "has a verdict for patch %" PRId64 ", which is %s%s%s",
                          flow->id, state_words[flow->state], has_cause ? ": " : "",
                          has_cause ? why : ""));
}

static void conclude(const review_t *review, row_t patch, flow_state_t state)
{
    flow_t *flow = review->flow;
    const json_t *summary = store_findings(review, patch);
    flow_t landing = row_number(patch, "project_id") ? landing_lock_waiting(flow) : (flow_t){0};
    if (teaches_bot(review, patch, state))
        bot_learn(flow->db, patch, state_words[state],
                  figure_in(json_object_get(summary, "delta"), measure_name(MEASURE_ROI)));

    const char *why = json_string_value(json_array_get(json_object_get(summary, "reasons"), 0));
    if (state == FLOW_AWAITING_APPROVAL) {
        flow_await_person(flow, db_format(flow->db, "has a patch that waits: %s", why));
    } else {
        flow_end(flow, state);
        if (review->has_news) /* Otherwise a person has decided, and that is on the record. */
            flow_audit(flow, 0, db_format(flow->db, "patch_%s", state_words[state]), bytes_of(why));
        if (!row_number(patch, "retest_of")) /* Its landing tells what has come of a retest. */
            notify_of_verdict(flow, why);
    }
    landing_follow_verdict(&landing, flow, why);
}

static bytes_t find_cached_base_files(const review_t *review)
{
    CLEANUP(ruling_free) ruling_t unsent = {0};
    const order_t *base = patch_order_run(&review->facts, &unsent, PURPOSE_BASE, 0, NULL);
    return job_cached_files(review->flow->db, review->flow->owner, &base->job);
}

/* Every check after `applies` counts on the earlier jobs' reports. Those can be missing if the
 * database fails during the step, or if an old patch is decided on after a check has been added. */
static int before_check(review_t *review, size_t place, ruling_t *ruling, fault_t *fault)
{
    (void)fault;
    judging_t *self = review->context;
    const tasks_t *jobs = &review->facts.tasks;
    const task_t *missing = place > CHECK_applies ? patch_find_missing_job(jobs) : NULL;
    if (missing) {
        self->lacks_a_job = true;
        if (evidence_rule_is_off(patch_checklist.checks[place].name, self->facts->terms))
            return 1;
        ruling_add_reason(ruling, VERDICT_WAITING,
                          "the check %s could not be made without job %" PRId64 ": %.*s",
                          patch_checklist.checks[place].name, missing->job_id,
                          BYTES_FORMAT(task_why_no_report(missing)));
    } else if (place == CHECK_tests && !jobs_find(jobs, PURPOSE_BASE)) {
        self->facts->cached_base_files = find_cached_base_files(review);
    }
    return 1;
}

static int step(flow_t *flow, fault_t *fault)
{
    row_t row = load(flow);
    if (!flow->obstacle && !row_bytes(row, "tarball").data)
        flow->obstacle = TRUNK_IS_GONE;
    review_t review = review_open(flow);
    CLEANUP(patch_facts_free)
    patch_facts_t patch = {
        .id = flow->id,
        .token_id = flow->owner.token_id,
        .is_from_operator = role_parse(row_bytes(row, "role")) >= ROLE_OPERATOR,
        .bot = row_bytes(row, "bot"),
        .tarball = row_bytes(row, "tarball"),
        .diff = row_bytes(row, "diff"),
        .project_id = row_number(row, "project_id"),
        .is_on_branch = row_number(row, "is_on_branch"),
        .terms = db_json(flow->db, row_bytes(row, "terms")),
        .must_pass = db_json(flow->db, row_bytes(row, "must_pass")),
        .hidden_task = load_hidden_task(flow->db, row_number(row, "hidden_task_id")),
        .roi_before = row_real(row, "roi_before"),
        .roi_after = row_real(row, "roi_after"),
        .usual_memory_mb = db_settings(flow->db)->suite_memory_mb,
        .timeout_ms_max = db_settings(flow->db)->timeout_max_s * 1000,
    };
    patch_facts_analyse(&patch, &flow->tasks);
    judging_t judging = {&patch};
    review.facts.patch = &patch;
    review.before_check = before_check;
    review.after_check = row_number(row, "retest_of") ? retest_carry_approval : NULL;
    review.context = &judging;

    flow_state_t state;
    if (review_run(&review, &state, fault) < 0)
        return fault_code(fault);
    if (state != FLOW_RUNNING)
        conclude(&review, row, state);
    return 0;
}

static int prepare_decision(flow_t *flow, const decision_request_t *request, fault_t *fault)
{
    if (request->class)
        return fault_set(fault, -EINVAL, "--class is for a promotion, and this is a patch");
    load(flow);
    return 1;
}

static int explain_no_decision(const flow_t *flow, fault_t *fault)
{
    return fault_set(
        fault, -EEXIST, "patch %" PRId64 " waits for nobody: it is %s%s", flow->id,
        state_words[flow->state],
        flow->state == FLOW_FAILED
            ? "; an admin can overrule that with `reflex approve --force --reason TEXT`"
            : "");
}

const flow_type_t patch_flow = {
    "patch", step, 0, &patch_checklist, prepare_decision, explain_no_decision};
