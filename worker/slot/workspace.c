#include "worker/slot/workspace.h"

#include "worker/disk/origins.h"
#include "worker/slot/build_caches.h"
#include "worker/slot/input_files.h"

static void answer(cell_run_t *run, const layer_t *layer, const json_t *output)
{
    CLEANUP(memory_free) char *text = json_dumps(output, JSON_COMPACT);
    run->report.outcome = OUTCOME_OK;
    run->ended = layer->ended;
    run->ended.wall_us = MAX(run->ended.wall_us, 1);
    buffer_set(&run->report.output, bytes_of(text));
}

/* This is the report of a command that could not run. It must open with `passed`. */
static void answer_failed_setup(cell_run_t *run, const layer_t *layer)
{
    CLEANUP(memory_free)
    char *reason = string_format("the set-up failed: %s", layer_failure(layer));
    json_auto_t *output = json_pack("{s:b, s:s, s:s, s:[]}", "passed", false, "reason", reason,
                                    "unusable", reason, "unreadable");
    answer(run, layer, output);
}

/* Whatever a flow says, nothing that a patched tree writes is kept for another job. */
static int find_caches(workspace_t *self, const job_context_t *context, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t patch = {0};
    self->caches = build_caches_find(context, &self->field);
    if (!self->field.writes_caches || json_array_size(self->field.caches) == 0)
        return 0;
    int r = input_files_find_patch(context->job, context->chunks, &patch, fault);
    self->saves_caches = r == 0 && !patch.data && !context->job->secrets.data;
    return r;
}

int workspace_prepare(workspace_t *self, cell_run_t *run, fault_t *fault)
{
    job_context_t *context = run->context;
    const setup_field_t *field = &self->field;
    bool is_only_setup = run->kind == &kinds[KIND_SETUP];
    if (setup_field_decode(&self->field, buffer_bytes(&context->job->setup), fault) < 0)
        return fault_code(fault);
    if (is_only_setup && !field->digest)
        return fault_set(fault, -EINVAL, "a set-up job needs a recipe");

    bool lacks_layer = field->digest && !layer_find(&self->layer, context, field);
    int r = lacks_layer || !is_only_setup ? kept_tree_find(&self->tree, context, fault) : 0;
    if (r == -EDQUOT) {
        report_overrule(&run->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE, "%s", fault->message);
        return 0;
    }
    if (r < 0 || (lacks_layer &&
                  layer_build(&self->layer, context, field, &self->tree, &run->report, fault) < 0))
        return fault_code(fault);
    if (is_only_setup)
        answer(run, &self->layer, self->layer.report);
    else if (layer_failure(&self->layer))
        answer_failed_setup(run, &self->layer);
    else if (find_caches(self, context, fault) < 0)
        return fault_code(fault);
    kept_tree_add_to(&self->tree, &run->overlay);
    run->overlay.caches = disk_entry_id(self->caches);
    run->overlay.layer = disk_entry_id(self->layer.entry);
    return 0;
}

int workspace_fill(const workspace_t *self, cell_run_t *run, fault_t *fault)
{
    if (kept_tree_explain(&self->tree, run, fault) < 0 ||
        (self->saves_caches &&
         cell_run_write(run, ORIGINS_ORDER, bytes_of(ORIGIN_OF_CACHES), fault) < 0))
        return fault_code(fault);
    return 0;
}

void workspace_finish(const workspace_t *self, cell_run_t *run)
{
    /* A build that was cut off may have left half a file. */
    if (self->saves_caches && run->report.outcome == OUTCOME_OK &&
        run->ended.ending == ENDING_BY_ITSELF)
        build_caches_save(run, &self->field, self->caches);
}

void workspace_release(workspace_t *self)
{
    setup_field_free(&self->field);
    kept_tree_release(&self->tree);
    layer_release(&self->layer);
    disk_entry_release(&self->caches);
}
