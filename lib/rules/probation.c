#include "rules/probation.h"

#define PURPOSE_EARLIER "earlier"
#define PURPOSE_CONTROL "control"

bool probation_needs_check(const probation_tally_t *self)
{
    return self->suspects.count >= PROBATION_FAILURES;
}

bool probation_count(probation_tally_t *self, int64_t run_id, bool has_passed)
{
    suspects_t *suspects = &self->suspects;
    if (self->passes >= self->passes_needed ||
        (has_passed ? probation_needs_check(self) : suspects->count == PROBATION_SUSPECTS_MAX))
        return false;
    if (has_passed) {
        self->passes++;
        suspects->count = 0;
    } else {
        suspects->runs[suspects->count++] = run_id;
    }
    return true;
}

int64_t probation_runs_wanted(const probation_tally_t *self)
{
    return PROBATION_FAILURES * (self->passes_needed - self->passes) + PROBATION_SUSPECTS_MAX;
}

typedef struct {
    enum {
        RUN_COUNTS,
        RUN_IS_CLEARED,
        RUN_IS_IN_DOUBT,
    } standing;
    const char *why;
} weight_t;

/* If the earlier version goes without something, its pass may be owed to that: a key that is taken
 * in the main memory is free in an empty one. So the version on probation gets a sealed run too, as
 * a control, and has to fail there just as it did in production. */
static void order_runs(const probation_facts_t *facts, ruling_t *ruling)
{
    ITEMS_EACH (run, facts->runs) {
        job_spec_t job = sealed_job(&facts->earlier, run->inputs, run->timeout_ms);
        ruling_order(ruling, (order_t){PURPOSE_EARLIER, job, run->id});
        job = sealed_job(&facts->version, run->inputs, run->timeout_ms);
        if (facts->earlier.lacks.data)
            ruling_order(ruling, (order_t){PURPOSE_CONTROL, job, run->id});
    }
}

static const task_t *find_task(const tasks_t *tasks, const char *purpose, const failed_run_t *run)
{
    ITEMS_EACH (task, *tasks)
        if (task->round == run->id && bytes_is(task->purpose, purpose))
            return task;
    return NULL;
}

/* The message for a limit or a signal may quote a measurement, so it is not compared. */
static bool fails_alike(const task_t *task, const failed_run_t *run)
{
    bool has_raised = run->outcome == OUTCOME_ERROR || run->outcome == OUTCOME_VIOLATION;
    return task && task->outcome == run->outcome &&
           (!has_raised || (bytes_equal(task->error_type, run->error_type) &&
                            bytes_equal(task->error_message, run->error_message)));
}

static weight_t weigh(const probation_facts_t *facts, const failed_run_t *run,
                      const task_t *earlier)
{
    bool is_faithful = !facts->earlier.lacks.data;
    if (earlier->outcome == OUTCOME_REFUSED)
        return bytes_is(earlier->error_type, ERROR_INPUT_MISMATCH)
                   ? (weight_t){RUN_IS_CLEARED, "the earlier version does not take these inputs"}
                   : (weight_t){RUN_IS_IN_DOUBT, "the earlier version's run was refused"};
    if (earlier->outcome != OUTCOME_OK)
        return is_faithful || fails_alike(earlier, run)
                   ? (weight_t){RUN_IS_CLEARED, "the earlier version does not pass either"}
                   : (weight_t){RUN_IS_IN_DOUBT, "the earlier version fails in another way"};
    if (is_faithful || fails_alike(find_task(&facts->tasks, PURPOSE_CONTROL, run), run))
        return (weight_t){RUN_COUNTS, "the earlier version passes"};
    return (weight_t){RUN_IS_IN_DOUBT, "the failure does not repeat in a sealed run"};
}

static const char *list_runs(const suspects_t *runs, arena_t *arena)
{
    buffer_t text = {0};
    buffer_format(&text, runs->count == 1 ? "run" : "runs");
    for (size_t i = 0; i < runs->count; i++)
        buffer_format(&text, "%s %" PRId64, i == 0 ? "" : ",", runs->runs[i]);
    return arena_keep_buffer(arena, &text).data;
}

/* A rollback by the fleet must let nobody run the reflex who may not run it now. */
static bool loosens_class(const probation_facts_t *facts)
{
    _Static_assert(CLASS_TRUSTED < CLASS_RESTRICTED && CLASS_RESTRICTED < CLASS_ADMIN_ONLY,
                   "the classes are in order of strictness");
    return facts->earlier.class < facts->version.class;
}

static void conclude(const probation_facts_t *facts, const suspects_t *counted,
                     const suspects_t *doubted, ruling_t *ruling)
{
    const sealed_version_t *earlier = &facts->earlier;
    if (counted->count >= PROBATION_FAILURES) {
        ruling_give(ruling, VERDICT_FAILED, "it failed %s, whose inputs %.*s passes",
                    list_runs(counted, &ruling->arena), BYTES_FORMAT(earlier->label));
        if (earlier->missing_secret.data)
            ruling_give(ruling, VERDICT_WAITING,
                        "; but that version could not serve without the secret %.*s",
                        BYTES_FORMAT(earlier->missing_secret));
        else if (loosens_class(facts))
            ruling_give(ruling, VERDICT_WAITING, "; but that version is %s, and this one is %s",
                        class_name(earlier->class), class_name(facts->version.class));
    } else if (doubted->count > 0) {
        ruling_give(ruling, VERDICT_WAITING, "it failed %s, and whether %.*s would pass is unknown",
                    list_runs(doubted, &ruling->arena), BYTES_FORMAT(earlier->label));
        if (earlier->lacks.data)
            buffer_format(&ruling->detail, ", since it was tried without %.*s",
                          BYTES_FORMAT(earlier->lacks));
        else
            buffer_format(&ruling->detail, ", since it can no longer be run");
    } else {
        ruling_give(ruling, VERDICT_PASSED, "%.*s passes the inputs of %zu of %zu failed run%s",
                    BYTES_FORMAT(earlier->label), counted->count, PLURAL(facts->runs.count));
    }
}

void probation_judge(const probation_facts_t *facts, ruling_t *ruling, suspects_t *ret_counted)
{
    assert(facts->runs.count <= PROBATION_SUSPECTS_MAX);
    *ret_counted = (suspects_t){0};
    if (facts->tasks.count == 0 && facts->runs.count > 0) {
        order_runs(facts, ruling);
        return;
    }
    static const char *const standings[] = {"counts", "cleared", "in doubt"};
    suspects_t doubted = {0};
    json_t *runs = json_array();
    ITEMS_EACH (run, facts->runs) {
        const task_t *earlier = find_task(&facts->tasks, PURPOSE_EARLIER, run);
        if (!earlier)
            continue;
        weight_t weight = weigh(facts, run, earlier);
        if (weight.standing != RUN_IS_CLEARED) {
            suspects_t *list = weight.standing == RUN_COUNTS ? ret_counted : &doubted;
            list->runs[list->count++] = run->id;
        }
        json_array_append_new(runs, json_pack("{s:I, s:s, s:s, s:I}", "run", (json_int_t)run->id,
                                              "standing", standings[weight.standing], "why",
                                              weight.why, "job", (json_int_t)earlier->job_id));
    }
    ruling->evidence = json_pack("{s:o}", "runs", runs);
    conclude(facts, ret_counted, &doubted, ruling);
    /* Three that count are not carried on to the next check, or that one would begin at once. */
    if (ruling->verdict != VERDICT_FAILED && ret_counted->count >= PROBATION_FAILURES)
        ret_counted->count = 0;
}
