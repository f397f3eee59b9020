#include "rules/promotion/facts.h"

/* Returns whether the task's stage has its own verdict on this refusal. */
static bool is_left_to_stage(const task_t *task)
{
    /* The serving version is only there for comparison, and may have lost its packages since. The
     * main memory's schema is not the version's to provide. */
    if (bytes_is(task->purpose, PURPOSE_BASELINE) || bytes_is(task->purpose, PURPOSE_SCHEMA))
        return true;
    /* An input has needed a host, which a sealed run never gets, and others only once allowed. */
    if (bytes_is(task->error_type, ERROR_NOT_GRANTED))
        return task->kind == KIND_SEALED_TRIAL || bytes_is(task->check, "edge_cases") ||
               bytes_is(task->check, "memory");
    return bytes_is(task->error_type, ERROR_INPUT_MISMATCH);
}

/* A refused job never ran the reflex, so no stage may take it for the reflex's rejection of an
 * input. */
static void fail_if_refused(const task_t *task, ruling_t *ruling)
{
    if (task->outcome == OUTCOME_REFUSED && !is_left_to_stage(task))
        ruling_give(ruling, VERDICT_FAILED, "job %" PRId64 " was refused: %.*s", task->job_id,
                    BYTES_FORMAT(task->error_message));
}

static const check_t stages[STAGE_COUNT] = {
#define STAGE(name, ...) {#name, stage_##name, __VA_ARGS__},
#include "rules/promotion/stages.def"
#undef STAGE
};

const checklist_t promotion_checklist = {stages, STAGE_COUNT, fail_if_refused,
                                         "could not be judged, so promote it again: "};

job_spec_t promotion_job(const promotion_facts_t *self, kind_t kind, bytes_t inputs)
{
    job_spec_t job = {kind, {self->reflex_id, self->source_id}, .inputs = inputs};
    if (kinds[kind].executes) {
        job.mounts.environment = self->environment;
        job.mounts.environment_files = self->environment_files;
    }
    return job;
}

job_spec_t promotion_job_with_tests(const promotion_facts_t *self, kind_t kind)
{
    job_spec_t job = promotion_job(self, kind, BYTES_NONE);
    job.mounts.files = self->tests;
    return job;
}
