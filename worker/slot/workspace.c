#include "worker/slot/workspace.h"

#include <poll.h>

#include "worker/disk/origins.h"
#include "worker/slot/build_caches.h"
#include "worker/slot/input_files.h"

#define REMOVAL_MS_MAX 30000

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

/* On a full disk, this removes what is kept and waits for the space. It returns whether there is
 * room. If not, the job is declined, since this worker would use up the attempts of every job. */
static bool make_room(const job_context_t *context)
{
    const host_t *host = context->slot->host;
    struct pollfd revoked = {context->job->revoked_fd, POLLIN};
    int64_t until_ms = clock_ms() + REMOVAL_MS_MAX;
    while (!job_folder_has_room(host->work_folder, host->settings) && clock_ms() < until_ms) {
        disk_cache_clear(host->disk_cache);
        if (!work_folder_has_passing_files(host->work_folder) ||
            poll(&revoked, 1, JOB_FOLDER_WATCH_MS) > 0)
            break;
    }
    return job_folder_has_room(host->work_folder, host->settings);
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
    if (!make_room(context)) {
        report_overrule(&run->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE, DISK_FULL_TEXT);
        return 0;
    }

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
