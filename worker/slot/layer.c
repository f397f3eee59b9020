#include "worker/slot/layer.h"

#include "base/file.h"
#include "base/tree.h"
#include "worker/disk/origins.h"
#include "worker/disk/platform.h"
#include "worker/disk/written.h"
#include "worker/slot/input_files.h"

/* This file is beside the layer's files, and has the `runtime` of its set-up's report. */
#define RUNTIME_FILE "runtime"
/* A set-up may pass without an optional package whose index was down. Such a layer has this file,
 * with the clock_ms() at which the set-up is due again. No layer outlasts that clock. */
#define EXPIRY_FILE "expiry"
#define AFTER_OUTAGE_MS ((int64_t)600 * 1000)
#define REST_BYTES_MAX 32

/* A layer that was built to match `pins` is kept apart from one that took what was newest. */
static disk_key_t key_of(const job_context_t *context, const setup_field_t *field,
                         const json_t *pins)
{
    CLEANUP(buffer_free) buffer_t platform = {0};
    CLEANUP(memory_free) char *pinned = pins ? json_dumps(pins, JSON_COMPACT) : NULL;
    platform_describe(&context->slot->host->offers, &platform);
    return DISK_KEY(bytes_of("layer"), bytes_of(field->scope), bytes_of(field->digest),
                    bytes_of(field->has_network ? "network" : ""),
                    bytes_of(field->uses_patch ? "patched" : ""), buffer_bytes(&platform),
                    bytes_of(pinned));
}

static const json_t *runtime_of(const layer_t *self)
{
    return json_object_get(self->report, "runtime");
}

/* Takes over a published entry, which may be NULL. */
static bool take_cached(layer_t *self, disk_entry_t *entry)
{
    CLEANUP(buffer_free) buffer_t runtime = {0};
    self->entry = entry;
    if (entry && disk_entry_read(entry, RUNTIME_FILE, &runtime, &(fault_t){0}) == 0)
        self->report = json_pack("{s:b, s:o, s:i, s:b}", "passed", true, "runtime",
                                 json_loads(runtime.data, 0, NULL), "seconds", 0, "cached", true);
    if (entry && !self->report) { /* Somebody has removed its files. */
        disk_entry_withdraw(entry);
        layer_release(self);
    }
    return self->report;
}

static bool has_expired(const disk_entry_t *entry)
{
    CLEANUP(buffer_free) buffer_t expiry = {0};
    return disk_entry_read(entry, EXPIRY_FILE, &expiry, &(fault_t){0}) == 0 && expiry.size > 0 &&
           strtoll(expiry.data, NULL, 10) <= clock_ms();
}

static bool find_own(layer_t *self, const job_context_t *context, const setup_field_t *field)
{
    disk_cache_t *cache = context->slot->host->disk_cache;
    /* A flow that has begun with an expired layer goes on with it. */
    if (take_cached(self, disk_cache_find(cache, key_of(context, field, NULL)))) {
        if (field->pins ? json_equal(field->pins, runtime_of(self)) : !has_expired(self->entry))
            return true;
        if (!field->pins)
            disk_entry_withdraw(self->entry);
    }
    layer_release(self);
    return field->pins &&
           take_cached(self, disk_cache_find(cache, key_of(context, field, field->pins)));
}

/* This never withdraws a layer. An expired one is still better than a set-up without a network. */
static bool find_trusted(layer_t *self, const job_context_t *context, const setup_field_t *field,
                         bool had_network)
{
    disk_cache_t *cache = context->slot->host->disk_cache;
    setup_field_t trusted = *field;
    trusted.scope = field->trusted_scope;
    trusted.has_network = had_network;
    if (take_cached(self, disk_cache_find(cache, key_of(context, &trusted, NULL))) &&
        (field->pins ? json_equal(field->pins, runtime_of(self))
                     : !field->has_network || !has_expired(self->entry)))
        return true;
    layer_release(self);
    return field->pins &&
           take_cached(self, disk_cache_find(cache, key_of(context, &trusted, field->pins)));
}

bool layer_find(layer_t *self, const job_context_t *context, const setup_field_t *field)
{
    return find_own(self, context, field) ||
           (field->trusted_scope && (find_trusted(self, context, field, true) ||
                                     find_trusted(self, context, field, false)));
}

typedef struct {
    const setup_field_t *field;
    const kept_tree_t *tree;
} building_t;

static int fill(cell_run_t *run, fault_t *fault)
{
    const building_t *building = run->argument;
    const job_context_t *context = run->context;
    CLEANUP(buffer_free) buffer_t patch = {0};
    if ((building->field->uses_patch &&
         input_files_find_patch(context->job, context->chunks, &patch, fault) < 0) ||
        tree_write(buffer_bytes(&patch), context->chunks, run->cell.fds[CELL_SANDBOX], fault) < 0 ||
        kept_tree_explain(building->tree, run, fault) < 0 ||
        cell_run_write(run, ORIGINS_ORDER, bytes_of(ORIGIN_OF_LAYER), fault) < 0)
        return fault_code(fault);
    return proxy_for_setup(context->slot->host, building->field->has_network, run->cell.fds,
                           &run->proxy, fault);
}

static void fail(layer_t *self, const char *prefix, const char *reason)
{
    json_decref(self->report);
    self->report = json_pack("{s:b, s:s+, s:f, s:b}", "passed", false, "reason", prefix, reason,
                             "seconds", (double)self->ended.wall_us / 1e6, "cached", false);
}

static int keep(layer_t *self, cell_run_t *run, disk_entry_t *draft, fault_t *fault)
{
    const char *const paths[] = {"env", JOB_FOLDER_HOME, "repo", (ORIGINS "/" ORIGIN_OF_LAYER),
                                 NULL};
    CLEANUP(memory_free) char *runtime = json_dumps(runtime_of(self), JSON_COMPACT);
    digits_t expiry = digits_of(clock_ms() + AFTER_OUTAGE_MS);
    /* Each job has its own history, so what the set-up wrote there is left behind. */
    CLEANUP(fd_close) int upper_fd = written_open(run->folder.fd, DISK_UPPER);
    int r = written_move(upper_fd, run->folder.fd, "repo/.git");
    if (r < 0)
        return fault_set(fault, -EIO, "cannot take .git out of a layer: %s", strerror(-r));
    if (cell_run_keep(run, paths, draft, fault) < 0 ||
        disk_entry_write(draft, RUNTIME_FILE, bytes_of(runtime), fault) < 0 ||
        (run->has_met_outage &&
         disk_entry_write(draft, EXPIRY_FILE, bytes_of(expiry.text), fault) < 0))
        return fault_code(fault);
    CLEANUP(fd_close) int files_fd = disk_entry_open_files(draft);
    written_drop_whiteouts(files_fd);
    r = disk_entry_publish(draft, false, run->context->job->revoked_fd, fault);
    if (r == -EDQUOT)
        fail(self, "its layer cannot be kept: ", fault->message);
    return r == -EDQUOT ? 0 : r;
}

/* Leaves `self` with a report, and publishes the draft if the set-up passed. */
static int run_setup(layer_t *self, cell_run_t *run, disk_entry_t *draft, fault_t *fault)
{
    if (cell_run_prepare(run, run->kind->module, buffer_bytes(&run->context->job->setup), fault) <
        0)
        return fault_code(fault);
    self->ended = run->ended;
    if (run->report.outcome == OUTCOME_OK)
        self->report = json_loads(run->report.output.data, 0, NULL);
    else
        fail(self, "", run->report.error_message.data ? run->report.error_message.data : "");
    if (!layer_failure(self) && !json_is_array(runtime_of(self)))
        fail(self, "", "its report cannot be read");
    if (!layer_failure(self))
        return keep(self, run, draft, fault);
    json_object_set_new(self->report, "outage", json_boolean(run->has_met_outage));
    return 0;
}

int layer_build(layer_t *self, job_context_t *context, const setup_field_t *field,
                const kept_tree_t *tree, report_t *job_report, fault_t *fault)
{
    disk_entry_t *found = NULL;
    do {
        if (disk_cache_find_or_draft(context->slot->host->disk_cache,
                                     key_of(context, field, field->pins), context->job->revoked_fd,
                                     &found, fault) < 0)
            return fault_code(fault);
    } while (!disk_entry_is_draft(found) && !take_cached(self, found));
    if (self->report)
        return 0;

    CLEANUP(disk_entry_release) disk_entry_t *draft = found;
    CLEANUP(cell_run_free) cell_run_t run = cell_run_of(context, &kinds[KIND_SETUP]);
    building_t building = {field, tree};
    kept_tree_add_to(tree, &run.overlay);
    run.fill = fill;
    run.argument = &building;
    int r = run_setup(self, &run, draft, fault);
    for (size_t i = 0; i < run.report.warning_count; i++)
        report_warn(job_report, buffer_bytes(&run.report.warnings[i]));
    if (r < 0 || layer_failure(self))
        return r;
    if (field->pins && !json_equal(field->pins, runtime_of(self)))
        report_warn(job_report, bytes_of("this worker's set-up did not get the same packages as "
                                         "the first one did; a lock file would fix them"));
    self->entry = draft;
    draft = NULL;
    return 0;
}

void layer_release(layer_t *self)
{
    disk_entry_release(&self->entry);
    json_decref(self->report);
    self->report = NULL;
}

const char *layer_failure(const layer_t *self)
{
    return json_string_value(json_object_get(self->report, "reason"));
}

void layer_add_runtime(const layer_t *self, buffer_t *pinned)
{
    const json_t *runtime = runtime_of(self);
    for (size_t i = 0; i < json_array_size(runtime); i++) {
        bytes_t each = bytes_of(json_string_value(json_array_get(runtime, i)));
        if (pinned->size + each.size + REST_BYTES_MAX >= PINNED_BYTES_MAX) {
            buffer_format(pinned, " (others)==%zu", json_array_size(runtime) - i);
            return;
        }
        buffer_join(pinned, " ", each);
    }
}
