/* The stage `regression` repeats each pinned run, which must give the answer that it gave then. */
#include "rules/promotion/facts.h"

#define PURPOSE "pin"
#define SHOWN_MAX 5

static void order_pins(const promotion_facts_t *version, ruling_t *ruling)
{
    ITEMS_EACH (pin, version->pins) {
        job_spec_t job = promotion_job(version, KIND_TRIAL, pin->inputs);
        job.limits.timeout_ms = pin->timeout_ms;
        job.mounts.environment = pin->environment;
        job.mounts.environment_files = pin->environment_files;
        ruling_order(ruling, (order_t){PURPOSE, job, .label = pin->label, .expected = pin->answer});
    }
    if (version->pins.count == 0)
        ruling_give(ruling, VERDICT_SKIPPED, "no run is pinned");
}

void stage_regression(const facts_t *facts, ruling_t *ruling)
{
    if (!tasks_find(&facts->tasks, PURPOSE)) {
        order_pins(facts->promotion, ruling);
        return;
    }
    size_t total = 0;
    CLEANUP(buffer_free) buffer_t shown = {0};
    json_t *differences = json_array();
    ITEMS_EACH (task, facts->tasks) {
        if (!bytes_is(task->purpose, PURPOSE))
            continue;
        total++;
        if (task->outcome == OUTCOME_OK && !task->difference)
            continue;
        json_array_append_new(differences, task_evidence(task));
        if (json_array_size(differences) <= SHOWN_MAX) {
            buffer_format(&shown, "\n");
            task_describe(task, &shown);
        }
    }
    ruling->evidence =
        json_pack("{s:I, s:o}", "pins", (json_int_t)total, "differences", differences);
    if (shown.size == 0)
        ruling_give(ruling, VERDICT_PASSED, "the same output for %zu pinned run%s", PLURAL(total));
    else
        ruling_give(
            ruling, VERDICT_FAILED,
            "%zu of %zu pinned run%s changed; restore the output or, if that is meant, have "
            "an operator run `reflex regression remove ID`%s",
            json_array_size(differences), PLURAL(total), shown.data);
}
