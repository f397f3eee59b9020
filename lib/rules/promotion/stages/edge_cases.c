/* The stage `edge_cases` tries the reflex on many inputs, in three rounds of jobs. The first plans
 * the inputs. The second tries the ordinary ones: the reflex's examples, and the inputs of earlier
 * runs. The third tries hostile inputs that are derived from those, each with a short time limit
 * that follows from how long the ordinary ones took. */
#include "base/text.h"
#include "rules/promotion/facts.h"
#include "rules/promotion/reports.h"

#define PURPOSE_PLAN "plan"
#define PURPOSE_HUGE "huge"
/* A derived input may take this many times as long as the slowest ordinary one, and at least the
 * floor. A huge value that takes too long only gives a warning, so less time is spent on it. */
#define PACE_FACTOR 10
#define FLOOR_MS 1000
#define HUGE_FLOOR_MS 200
#define UNPACED_MS 2000
#define FAULTS_SHOWN 3
#define KEPT_MAX 50

static void order_plan(const promotion_facts_t *version, ruling_t *ruling)
{
    buffer_t text = {0};
    buffer_format(&text,
                  "{\"seed\":%" PRId64 ",\"intensity\":%" PRId64 ",\"bytes_max\":%" PRId64
                  ",\"earlier\":[",
                  version->seed, version->threat_intensity, version->value_bytes_max);
    for (size_t i = 0; i < version->samples.count; i++)
        buffer_format(&text, "%s%.*s", i ? "," : "", BYTES_FORMAT(version->samples.items[i]));
    buffer_format(&text, "]");
    if (version->proposed.data) {
        buffer_format(&text, ",\"proposed\":");
        text_add_json(&text, version->proposed);
    }
    buffer_format(&text, "}");
    bytes_t inputs = arena_keep_buffer(&ruling->arena, &text);
    ruling_order(ruling, (order_t){PURPOSE_PLAN, promotion_job(version, KIND_PLAN, inputs)});
}

/* Orders a run on each of the inputs, unless those of this purpose have been tried. */
static void order_runs(const facts_t *facts, ruling_t *ruling, planned_inputs_t planned,
                       const char *purpose, int64_t timeout_ms)
{
    if (tasks_find(&facts->tasks, purpose))
        return;
    ITEMS_EACH (each, planned) {
        job_spec_t job = promotion_job(facts->promotion, KIND_TRIAL, bytes_of(each->inputs));
        job.limits.timeout_ms = timeout_ms;
        ruling_order(ruling, (order_t){purpose, job, .label = bytes_of(each->label),
                                       .expected = bytes_of(each->expected)});
    }
}

static bool is_ordinary(const task_t *task)
{
    return bytes_is(task->purpose, PURPOSE_EXAMPLE) || bytes_is(task->purpose, PURPOSE_EARLIER);
}

static int64_t short_limit(const facts_t *facts, int64_t floor_ms)
{
    double slowest_ms = 0;
    ITEMS_EACH (task, facts->tasks)
        if (is_ordinary(task) && task->outcome == OUTCOME_OK)
            slowest_ms = MAX(slowest_ms, task->wall_ms);
    if (slowest_ms == 0) {
        /* No ordinary input went well. The suite shows how long importing the reflex can take. */
        const task_t *suite = tasks_find(&facts->tasks, PURPOSE_SUITE);
        floor_ms = MAX(floor_ms * UNPACED_MS / FLOOR_MS, suite ? 2 * (int64_t)suite->wall_ms : 0);
    }
    return MIN(MAX((int64_t)(PACE_FACTOR * slowest_ms), floor_ms), facts->promotion->timeout_ms);
}

/* How the reflex dealt with one input. */
typedef enum {
    HANDLED,  /* It returned. */
    REJECTED, /* It raised an exception, which is a fair answer to a hostile input. */
    WARNED,   /* A huge value took it past a limit. */
    FAULTED,  /* It hung, crashed or was blocked, or an example did not hold. */
    UNTRIED,  /* It did not go well without a host that it declares, which proves nothing. */
    HANDLING_COUNT,
} handling_t;

static handling_t handling_of(const task_t *task)
{
    bool is_blocked = task->outcome == OUTCOME_CRASHED || task->outcome == OUTCOME_VIOLATION;
    if (task_lacked_grant(task).data && !is_blocked &&
        (task->outcome != OUTCOME_OK || task->difference))
        return UNTRIED;
    if (bytes_is(task->purpose, PURPOSE_EXAMPLE))
        return task->outcome == OUTCOME_OK && !task->difference ? HANDLED : FAULTED;
    switch (task->outcome) {
    case OUTCOME_OK:
        return HANDLED;
    case OUTCOME_TIMEOUT:
    case OUTCOME_MEMORY:
        return bytes_is(task->purpose, PURPOSE_HUGE) ? WARNED : FAULTED;
    case OUTCOME_CRASHED:
    case OUTCOME_VIOLATION:
        return FAULTED;
    default:
        return REJECTED;
    }
}

typedef struct {
    size_t examples, untried_examples, others, counts[HANDLING_COUNT];
    const task_t *first[HANDLING_COUNT];
    const task_t *warned; /* The first run that caught an act which the sandbox blocked. */
    buffer_t faults;
    json_t *kept[HANDLING_COUNT];
} input_tally_t;

static void tally_free(input_tally_t *self)
{
    buffer_free(&self->faults);
    for (handling_t handling = 0; handling < HANDLING_COUNT; handling++)
        json_decref(self->kept[handling]);
}

static input_tally_t tally_of(const facts_t *facts)
{
    input_tally_t tally = {0};
    for (handling_t handling = 0; handling < HANDLING_COUNT; handling++)
        tally.kept[handling] = json_array();
    ITEMS_EACH (task, facts->tasks) {
        if (!is_ordinary(task) && !bytes_is(task->purpose, PURPOSE_DERIVED) &&
            !bytes_is(task->purpose, PURPOSE_HUGE))
            continue;
        ++*(bytes_is(task->purpose, PURPOSE_EXAMPLE) ? &tally.examples : &tally.others);
        if (!tally.warned && task_blocked_act(task).data)
            tally.warned = task;
        handling_t handling = handling_of(task);
        size_t count = ++tally.counts[handling];
        tally.untried_examples += handling == UNTRIED && bytes_is(task->purpose, PURPOSE_EXAMPLE);
        if (count == 1)
            tally.first[handling] = task;
        if (handling != HANDLED && count <= KEPT_MAX)
            json_array_append_new(tally.kept[handling], task_evidence(task));
        if (handling == FAULTED && count <= FAULTS_SHOWN) {
            buffer_format(&tally.faults, "\n");
            task_describe(task, &tally.faults);
        }
    }
    return tally;
}

static void explain_faults(const facts_t *facts, const input_tally_t *tally, ruling_t *ruling)
{
    const task_t *first = tally->first[FAULTED];
    size_t count = tally->counts[FAULTED];
    if (first->outcome == OUTCOME_VIOLATION && facts->promotion->wants_network &&
        !facts->promotion->network_allowed)
        ruling_give(ruling, VERDICT_FAILED,
                    "it was blocked on %zu input%s; for the network, a person must first run "
                    "`reflex allow %.*s`",
                    PLURAL(count), BYTES_FORMAT(facts->promotion->name));
    else if (bytes_is(first->purpose, PURPOSE_EXAMPLE))
        ruling_give(ruling, VERDICT_FAILED,
                    "its examples do not hold; correct the code, or the example");
    else
        ruling_give(
            ruling, VERDICT_FAILED,
            "%zu input%s broke it; check for such inputs first, and raise an exception such "
            "as reflex_sandbox.Reject",
            PLURAL(count));
    buffer_add(&ruling->detail, buffer_bytes(&tally->faults));
}

static void add_warnings(const plan_report_t *plan, const input_tally_t *tally, buffer_t *out)
{
    if (plan->of_model)
        buffer_format(out, "; %s", plan->of_model);
    if (plan->warning)
        buffer_format(out, "\nwarning: %s", plan->warning);
    bool accepts_none = tally->counts[HANDLED] + tally->counts[UNTRIED] == 0;
    if (tally->counts[UNTRIED] > 0)
        buffer_format(out, "\n%zu input%s could not be tried: %.*s", PLURAL(tally->counts[UNTRIED]),
                      BYTES_FORMAT(task_lacked_grant(tally->first[UNTRIED])));
    if (accepts_none)
        buffer_format(out, "\nit accepted none, so a person must decide; to show that it works, "
                           "declare `examples`");
    if (accepts_none && tally->first[REJECTED]) {
        buffer_format(out, "\n");
        task_describe(tally->first[REJECTED], out);
    }
    if (tally->warned)
        buffer_format(out, "\nwarning: in job %" PRId64 ", %.*s", tally->warned->job_id,
                      BYTES_FORMAT(task_blocked_act(tally->warned)));
    if (tally->counts[WARNED] > 0) {
        buffer_format(out, "\nwarning: %zu huge value%s too much for it, such as ",
                      tally->counts[WARNED], tally->counts[WARNED] == 1 ? " was" : "s were");
        task_describe(tally->first[WARNED], out);
    }
}

static void conclude(const facts_t *facts, const plan_report_t *plan, const input_tally_t *tally,
                     ruling_t *ruling)
{
    ruling->evidence = json_pack(
        "{s:I, s:I, s:I, s:I, s:I, s:O, s:O, s:O}", "seed", (json_int_t)facts->promotion->seed,
        "examples", (json_int_t)tally->examples, "inputs", (json_int_t)tally->others, "rejected",
        (json_int_t)tally->counts[REJECTED], "timeout_ms", (json_int_t)short_limit(facts, FLOOR_MS),
        "faults", tally->kept[FAULTED], "warnings", tally->kept[WARNED], "rejections",
        tally->kept[REJECTED]);
    if (tally->counts[FAULTED] > 0) {
        explain_faults(facts, tally, ruling);
        return;
    }
    /* The plan warns of examples that it cannot read, so nothing has checked those. */
    bool is_in_doubt = tally->counts[HANDLED] == 0 || tally->untried_examples > 0 || plan->warning;
    ruling_give(ruling, is_in_doubt ? VERDICT_WAITING : VERDICT_PASSED,
                "%zu example%s held; %zu more input%s, %zu rejected",
                PLURAL(tally->examples - tally->untried_examples), PLURAL(tally->others),
                tally->counts[REJECTED]);
    add_warnings(plan, tally, &ruling->detail);
}

void stage_edge_cases(const facts_t *facts, ruling_t *ruling)
{
    const task_t *planner = tasks_find(&facts->tasks, PURPOSE_PLAN);
    if (!planner) {
        order_plan(facts->promotion, ruling);
        return;
    }
    const plan_report_t *plan = ruling_require_report(ruling, planner, "planning the inputs");
    if (plan && plan->problem)
        ruling_give(ruling, VERDICT_FAILED, "%s", plan->problem);
    if (!plan || plan->problem)
        return;

    order_runs(facts, ruling, plan->examples, PURPOSE_EXAMPLE, 0);
    order_runs(facts, ruling, plan->earlier, PURPOSE_EARLIER, 0);
    CLEANUP(tally_free) input_tally_t tally = tally_of(facts);
    if (ruling->orders.count == 0 && tally.counts[FAULTED] == 0) {
        order_runs(facts, ruling, plan->derived, PURPOSE_DERIVED, short_limit(facts, FLOOR_MS));
        order_runs(facts, ruling, plan->huge, PURPOSE_HUGE, short_limit(facts, HUGE_FLOOR_MS));
    }
    if (ruling->orders.count == 0)
        conclude(facts, plan, &tally, ruling);
}
