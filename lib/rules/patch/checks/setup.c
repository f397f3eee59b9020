/* The check `setup` has the base set up, and the patched tree too if the patch changes the set-up.
 * The later jobs are held to the packages that these jobs report, on whichever worker they run. */
#include "rules/patch/facts.h"

/* An index may fail for a moment, so a patch is blamed only if its set-up fails so many times. */
#define PATCHED_TRIES 2

static void order_setup(const facts_t *facts, ruling_t *ruling, purpose_t purpose, int64_t round)
{
    patch_order(facts, ruling, purpose, round, json_object());
}

static void order_first_setups(const facts_t *facts, ruling_t *ruling)
{
    const tasks_t *jobs = &facts->tasks;
    if (patch_variant(facts, TREE_BASE)->recipe && !jobs_find(jobs, PURPOSE_SETUP_BASE))
        order_setup(facts, ruling, PURPOSE_SETUP_BASE, 0);
    if (jobs_have_own_setup(jobs) && patch_variant(facts, TREE_PATCHED)->recipe &&
        !jobs_find(jobs, PURPOSE_SETUP_PATCHED))
        order_setup(facts, ruling, PURPOSE_SETUP_PATCHED, 0);
}

static bool has_failed(const task_t *job)
{
    return job && repository_why_unfinished(job).data;
}

static bool has_met_outage(const task_t *job)
{
    return job && job->report && ((const setup_report_t *)job->report)->has_met_outage;
}

static void add_failure(ruling_t *ruling, verdict_t verdict, const char *whose, const task_t *job)
{
    ruling_add_reason(ruling, verdict,
                      "%s set-up failed: %.*s; `reflex logs %" PRId64 "` has its log", whose,
                      BYTES_FORMAT(repository_why_unfinished(job)), job->job_id);
}

static json_t *evidence_of(const task_t *job)
{
    const setup_report_t *report = job ? job->report : NULL;
    return report ? json_pack("{s:I, s:b, s:f}", "job", (json_int_t)job->job_id, "cached",
                              report->is_cached, "seconds", report->seconds)
                  : json_null();
}

void check_setup(const facts_t *facts, ruling_t *ruling)
{
    order_first_setups(facts, ruling);
    if (ruling->orders.count > 0)
        return;
    const task_t *base = jobs_find(&facts->tasks, PURPOSE_SETUP_BASE);
    const task_t *patched = jobs_find(&facts->tasks, PURPOSE_SETUP_PATCHED);
    if (has_failed(base)) {
        ruling->cannot_be_judged = true;
        add_failure(ruling, VERDICT_SKIPPED, "the base's", base);
        if (!patch_setup_has_network(facts))
            ruling_add_reason(ruling, VERDICT_SKIPPED,
                              "that set-up could reach no package index, since the bot chose the "
                              "base; an operator can pin the base, or set may_install=true");
    } else if (has_failed(patched) && patched->round + 1 < PATCHED_TRIES) {
        order_setup(facts, ruling, PURPOSE_SETUP_PATCHED, patched->round + 1);
        return;
    } else if (has_met_outage(patched)) {
        ruling->cannot_be_judged = true;
        add_failure(ruling, VERDICT_SKIPPED, "a package index was down, and the patched tree's",
                    patched);
    } else if (has_failed(patched)) {
        add_failure(ruling, VERDICT_FAILED, "the patched tree's", patched);
    } else {
        ruling_give(ruling, VERDICT_PASSED, "%s",
                    patched ? "the patched tree has a set-up of its own"
                    : base  ? "the base is set up"
                            : "there is nothing to set up");
    }
    ruling->evidence =
        json_pack("{s:o, s:o}", "before", evidence_of(base), "after", evidence_of(patched));
}
