#include "rules/promotion/facts.h"

/* A refused job never ran the reflex, so no stage may take it for the reflex's rejection of an
 * input. The serving version is only there for comparison, and may have lost its packages since.
 * The stage `edge_cases` has its own verdict on an input that needs a host.
 * The main memory's schema is not the version's to provide. */
static void fail_if_refused(const task_t *task, ruling_t *ruling)
{
    if (bytes_is(task->error_type, ERROR_NOT_GRANTED) && bytes_is(task->check, "edge_cases"))
        return;
    if (task->outcome == OUTCOME_REFUSED && !bytes_is(task->error_type, ERROR_INPUT_MISMATCH) &&
        !bytes_is(task->purpose, PURPOSE_BASELINE) && !bytes_is(task->purpose, PURPOSE_SCHEMA))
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
