/* The stage `resources` runs one input several times. It compares the time and the memory with the
 * reflex's own limits, and with what the serving version takes on the same input.
 *
 * A busy host only ever makes a run slower. So a verdict on time rests on the fastest run, and the
 * two versions take turns. */
#include "base/text.h"
#include "rules/promotion/facts.h"

#define PURPOSE_REPEAT "repeat"
#define REPEATS 7
#define REPEATS_IF_SLOW 3
#define SLOW_MS 1000
#define SHARE_OF_LIMIT_MAX 0.9
/* A version may take this many times the serving version's median, and the slack on top. */
#define GROWTH_MAX 2
#define SLACK_MS 25
#define SLACK_MB 32

typedef struct {
    double least, p50, p95;
} spread_t;

typedef struct {
    size_t count;
    const task_t *failure;
    spread_t ms, mb;
} measures_t;

static int compare_reals(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static spread_t spread_of(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_reals);
    return count ? (spread_t){values[0], values[(count - 1) / 2], values[(count * 95 - 1) / 100]}
                 : (spread_t){0};
}

static measures_t measure(const facts_t *facts, const char *purpose)
{
    measures_t measures = {0};
    double ms[REPEATS], mb[REPEATS];
    ITEMS_EACH (task, facts->tasks) {
        if (!bytes_is(task->purpose, purpose) || measures.count == REPEATS)
            continue;
        if (task->outcome != OUTCOME_OK)
            measures.failure = task;
        ms[measures.count] = task->wall_ms;
        mb[measures.count++] = (double)task->memory_bytes / MIB;
    }
    measures.ms = spread_of(ms, measures.count);
    measures.mb = spread_of(mb, measures.count);
    return measures;
}

/* Returns the slowest run of edge_cases that went well. An example is preferred to the inputs of an
 * earlier run, and those to derived ones. */
static const task_t *choose_workload(const facts_t *facts)
{
    static const char *const purposes[] = {PURPOSE_EXAMPLE, PURPOSE_EARLIER, PURPOSE_DERIVED};
    const task_t *chosen = NULL;
    for (size_t i = 0; !chosen && i < ARRAY_LEN(purposes); i++)
        ITEMS_EACH (task, facts->tasks)
            if (bytes_is(task->purpose, purposes[i]) && task->outcome == OUTCOME_OK &&
                (!chosen || task->wall_ms > chosen->wall_ms))
                chosen = task;
    return chosen;
}

static void order_repeats(const facts_t *facts, const task_t *workload, ruling_t *ruling)
{
    for (int i = 0; i < (workload->wall_ms > SLOW_MS ? REPEATS_IF_SLOW : REPEATS); i++) {
        order_t order = {PURPOSE_REPEAT,
                         promotion_job(facts->promotion, KIND_TRIAL, workload->inputs),
                         .label = workload->label};
        ruling_order(ruling, order);
        order.purpose = PURPOSE_BASELINE;
        order.job.mounts.source_id = facts->promotion->serving_source_id;
        if (facts->promotion->serving.data)
            ruling_order(ruling, order);
    }
}

static json_t *evidence_of(const measures_t *measures)
{
    return json_pack("{s:I, s:{s:f, s:f, s:f}, s:{s:f, s:f, s:f}}", "runs",
                     (json_int_t)measures->count, "wall_ms", "min", measures->ms.least, "p50",
                     measures->ms.p50, "p95", measures->ms.p95, "memory_mb", "min",
                     measures->mb.least, "p50", measures->mb.p50, "p95", measures->mb.p95);
}

static void judge_against_limits(const facts_t *facts, const measures_t *own, ruling_t *ruling)
{
    if (own->failure) {
        ruling_give(ruling, VERDICT_FAILED,
                    "an input that went well once did not when it was repeated; make it reliable, "
                    "or raise its limits\n");
        task_describe(own->failure, &ruling->detail);
    } else if (own->ms.least > SHARE_OF_LIMIT_MAX * (double)facts->promotion->timeout_ms) {
        ruling_give(ruling, VERDICT_FAILED,
                    "it takes at least %.0f ms of its %" PRId64
                    " ms; make it faster, or raise limits[\"timeout_s\"]",
                    own->ms.least, facts->promotion->timeout_ms);
    } else if (own->mb.least > SHARE_OF_LIMIT_MAX * (double)facts->promotion->memory_mb) {
        ruling_give(ruling, VERDICT_FAILED,
                    "it takes at least %.0f MiB of its %" PRId64
                    " MiB; use less, or raise limits[\"memory_mb\"]",
                    own->mb.least, facts->promotion->memory_mb);
    }
}

static void judge_growth(const facts_t *facts, spread_t own, spread_t verified, double slack,
                         const char *unit, ruling_t *ruling)
{
    double allowed = GROWTH_MAX * verified.p50 + slack;
    if (!ruling->verdict && own.least > allowed)
        ruling_give(
            ruling, VERDICT_FAILED,
            "it takes at least %.1f %s where the verified %.*s takes %.1f %s; bring it under "
            "%.0f %s, or ask an admin for `--force --skip resources`",
            own.least, unit, BYTES_FORMAT(facts->promotion->serving), verified.p50, unit, allowed,
            unit);
}

void stage_resources(const facts_t *facts, ruling_t *ruling)
{
    const task_t *workload = choose_workload(facts);
    if (!workload) {
        ruling_give(ruling, VERDICT_SKIPPED,
                    "no input went well in edge_cases, so there is nothing to measure; declare "
                    "`examples`");
        return;
    }
    measures_t own = measure(facts, PURPOSE_REPEAT), verified = measure(facts, PURPOSE_BASELINE);
    if (own.count == 0) {
        order_repeats(facts, workload, ruling);
        return;
    }
    bool comparable = verified.count > 0 && !verified.failure;
    ruling->evidence = json_pack(
        "{s:o, s:{s:I, s:I}, s:o, s:o?}", "inputs", evidence_text(workload->shown_inputs, KIB),
        "limits", "timeout_ms", (json_int_t)facts->promotion->timeout_ms, "memory_mb",
        (json_int_t)facts->promotion->memory_mb, "measured", evidence_of(&own), "verified",
        comparable ? evidence_of(&verified) : NULL);

    judge_against_limits(facts, &own, ruling);
    if (comparable) {
        judge_growth(facts, own.ms, verified.ms, SLACK_MS, "ms", ruling);
        judge_growth(facts, own.mb, verified.mb, SLACK_MB, "MiB", ruling);
    }
    if (ruling->verdict)
        return;
    ruling_give(ruling, VERDICT_PASSED,
                "%zu runs: p50 %.1f ms, p95 %.1f ms of %.10g s; p95 %.0f of %" PRId64 " MiB",
                own.count, own.ms.p50, own.ms.p95, (double)facts->promotion->timeout_ms / 1000,
                own.mb.p95, facts->promotion->memory_mb);
    if (comparable)
        buffer_format(&ruling->detail, "; %.*s takes %.1f ms",
                      BYTES_FORMAT(facts->promotion->serving), verified.ms.p50);
    else if (verified.count > 0)
        buffer_format(&ruling->detail, "; %.*s does not run on this input",
                      BYTES_FORMAT(facts->promotion->serving));
}
