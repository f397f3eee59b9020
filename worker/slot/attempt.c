#include "worker/slot/attempt.h"

#include "base/log.h"
#include "worker/grants/grants.h"
#include "worker/secrets/results.h"
#include "worker/slot/input_files.h"
#include "worker/slot/saved_files.h"
#include "worker/slot/workspace.h"

typedef struct {
    const slot_resources_t *slot;
    job_t *job;
    const kind_traits_t *kind;
    const mask_t *mask; /* It is NULL unless the job has secrets. */
    job_context_t context;
    grants_t grants;
    workspace_t workspace;
    cached_source_t *cached;
    buffer_t frames;
    int64_t log_sequence;
    cell_run_t run;         /* the job's own cell */
    buffer_t output, files; /* payloads */
} attempt_t;

static int build_frames(attempt_t *attempt, fault_t *fault)
{
    const job_t *job = attempt->job;
    const chunk_store_t *store = client_chunks(attempt->slot->client);
    CLEANUP(buffer_free) buffer_t inputs = {0};
    CLEANUP(buffer_free) buffer_t inner = {0};
    CLEANUP(buffer_free) buffer_t paths = {0};
    if (source_cache_find(attempt->slot->source_cache, job, store, &attempt->cached, fault) < 0 ||
        input_files_list_declared(job, attempt->context.chunks, &paths, fault) < 0 ||
        job_read_inputs(job, store, &inputs, fault) < 0)
        return fault_code(fault);
    const char *module = attempt->kind->module;
    frame_add(&inner, FRAME_ENTRY, module ? bytes_of(module) : buffer_bytes(&job->entry));
    frame_add(&inner, FRAME_NAME, buffer_bytes(&job->name));
    frame_add(&inner, FRAME_SOURCE, buffer_bytes(&attempt->cached->source));
    frame_add(&inner, FRAME_FILES, buffer_bytes(&paths));
    frame_add(&inner, FRAME_ENVIRONMENT, buffer_bytes(&job->environment));
    frame_add(&inner, FRAME_MODEL, model_proxy_mode(job));
    if (attempt->kind->executes)
        grants_add_frame(job, &inner);
    if (module) {
        frame_add(&inner, FRAME_INPUTS, buffer_bytes(&inputs));
    } else {
        frame_add(&inner, FRAME_CODE, buffer_bytes(&attempt->cached->code));
        frame_add(
            &inner, FRAME_INPUTS,
            outcome_check_inputs(&attempt->run.terms, buffer_bytes(&inputs), &attempt->run.report));
        attempt->run.report.expects_code = !attempt->cached->code.data;
    }
    frame_add(&attempt->frames, FRAME_JOB, buffer_bytes(&inner));
    return 0;
}

static void send_log(void *context, int stream, bytes_t chunk)
{
    attempt_t *attempt = context;
    job_update_t *update = memory_new(1, sizeof(*update));
    job_begin_item(attempt->job, &update->item);
    pack_int(&update->item, "sequence", ++attempt->log_sequence);
    pack_int(&update->item, "stream", stream);
    pack_binary(&update->item, "data", chunk);
    pack_end(&update->item);
    mailbox_put(attempt->slot->updates, update);
}

static int fill(cell_run_t *run, fault_t *fault)
{
    const attempt_t *attempt = run->argument;
    const job_t *job = attempt->job;
    if (input_files_write(job, attempt->context.chunks, run->cell.fds[CELL_SANDBOX], fault) < 0 ||
        workspace_fill(&attempt->workspace, run, fault) < 0)
        return fault_code(fault);
    if (job->declared_hosts.data && attempt->kind->executes)
        return proxy_for_reflex(attempt->slot->host, job, run->cell.fds, &run->proxy, fault);
    return job->hosts.size == 0 || !attempt->kind->in_repository
               ? 0
               : proxy_for_tests(attempt->slot->host, buffer_bytes(&job->hosts), run->cell.fds,
                                 &run->proxy, fault);
}

static int store_results(attempt_t *attempt, fault_t *fault)
{
    const chunk_store_t *store = client_chunks(attempt->slot->client);
    CLEANUP(buffer_free) buffer_t manifest = {0};
    client_set_interrupt(attempt->slot->client, attempt->job->dropped_fd);
    const char *kept = attempt->run.started ? attempt->kind->kept_folder : NULL;
    int sandbox_fd = attempt->run.cell.fds[CELL_SANDBOX];
    const settings_t *settings = attempt->run.terms.settings;
    int64_t kept_mb = attempt->kind->in_repository ? settings->artifacts_mb : settings->files_mb;
    const char *setting = attempt->kind->in_repository ? "REFLEX_ARTIFACTS_MB" : "REFLEX_FILES_MB";
    if (kept && saved_files_collect(sandbox_fd, kept, kept_mb * MIB, setting, attempt->mask, store,
                                    &manifest, &attempt->run.report, fault) < 0)
        return fault_code(fault);
    mask_json(attempt->mask, &attempt->run.report.output);
    int r = payload_make(store, buffer_bytes(&manifest), &attempt->files, fault);
    return r < 0 ? r
                 : payload_make(store, buffer_bytes(&attempt->run.report.output), &attempt->output,
                                fault);
}

static int run_in_cell(attempt_t *attempt, fault_t *fault)
{
    cell_run_t *run = &attempt->run;
    run->profile = attempt->grants.profile;
    run->fill = fill;
    run->argument = attempt;
    if (cell_run_execute(run, buffer_bytes(&attempt->frames), fault) < 0)
        return fault_code(fault);
    if (run->report.code.data)
        source_cache_keep_code(attempt->slot->source_cache, attempt->cached,
                               buffer_bytes(&run->report.code));
    if (run->report.outcome == OUTCOME_LOST) {
        log_about((subject_t){attempt->job->id}, "warning", "job_interrupted", "%s",
                  run->report.error_message.data);
        /* Another attempt follows, so this one's files are of use only if it was cancelled. */
        if (!job_is_revoked(attempt->job))
            return 0;
    }
    if (store_results(attempt, fault) < 0)
        return fault_code(fault);
    workspace_finish(&attempt->workspace, run);
    return 0;
}

static int perform(attempt_t *attempt, fault_t *fault)
{
    const host_t *host = attempt->slot->host;
    cell_run_t *run = &attempt->run;
    const job_t *job = attempt->job;
    const kind_traits_t *kind = attempt->kind;
    if (kind == &kinds[KIND_NONE]) {
        report_overrule(&attempt->run.report, OUTCOME_REFUSED, ERROR_UNAVAILABLE,
                        "every worker is too old for a job of kind '%.*s'; upgrade one",
                        BYTES_FORMAT(job->kind));
        return 0;
    }
    if (kind->in_repository && !host->work_folder) {
        report_overrule(&run->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE, "%s",
                        host->no_disk.message);
        return 0;
    }
    run->terms.is_script = !kind->module && bytes_is(buffer_bytes(&job->entry), ENTRY_SCRIPT);
    int r = build_frames(attempt, fault);
    if (r < 0 || run->report.outcome == OUTCOME_REFUSED)
        return r;
    attempt->grants.profile.main_memory = kind->reads_memory;
    if (kind->executes &&
        grants_gather(&attempt->grants, host, attempt->slot->runtimes, job, fault) < 0) {
        report_overrule(&run->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE, "%s", fault->message);
        return 0;
    }
    if (kind->in_repository && workspace_prepare(&attempt->workspace, run, fault) < 0)
        return fault_code(fault);
    layer_add_runtime(&attempt->workspace.layer, &attempt->grants.pinned);
    return run->report.outcome == OUTCOME_NONE ? run_in_cell(attempt, fault)
                                               : store_results(attempt, fault);
}

/* A suite's report and a command's open with `passed`, so that they need not be parsed here. */
static bool has_failed_tests(const attempt_t *attempt)
{
    static const char opening[] = "{\"passed\":false";
    return attempt->kind->runs_tests &&
           bytes_is(bytes_slice(buffer_bytes(&attempt->run.report.output), 0, strlen(opening)),
                    opening);
}

static void pack_result(const attempt_t *attempt, packer_t *out)
{
    const report_t *report = &attempt->run.report;
    job_begin_item(attempt->job, out);
    pack_string(out, "outcome", outcome_name(report->outcome));
    pack_binary(out, "output", buffer_bytes(&attempt->output));
    pack_binary(out, "files", buffer_bytes(&attempt->files));
    if (report->outcome != OUTCOME_OK) {
        pack_text(out, "error_type", buffer_bytes(&report->error_type));
        pack_text(out, "error_message", buffer_bytes(&report->error_message));
        pack_text(out, "traceback", buffer_bytes(&report->traceback));
    } else if (has_failed_tests(attempt)) {
        /* The tally then counts the job as failed. */
        pack_string(out, "error_type", "TestsFailed");
    }
    pack_array(out, "warnings");
    for (size_t i = 0; i < report->warning_count; i++)
        pack_text(out, NULL, buffer_bytes(&report->warnings[i]));
    pack_end(out);
    pack_text(out, "pinned", buffer_bytes(&attempt->grants.pinned));
    pack_int(out, "wall_us", attempt->run.ended.wall_us);
    pack_int(out, "core_wait_us", attempt->run.ended.core_wait_us);
    pack_int(out, "cpu_us", attempt->run.ended.cpu_us);
    pack_int(out, "memory_peak_bytes", attempt->run.ended.memory_peak_bytes);
    pack_int(out, "tokens", attempt->context.model_proxy.tokens);
    pack_end(out);
}

/* Returns whether the error means that something sent with the job is missing, malformed or too
 * large for a cell. */
static bool is_submitters_fault(int code)
{
    return code == -ENOENT || code == -EINVAL || code == -ENOSPC || code == -ENOTDIR ||
           code == -EISDIR;
}

/* Decides whose fault it was that a job could not be run. If this worker can start no cell at all,
 * the job goes back without spending an attempt. Otherwise a broken worker would use up the
 * attempts of the whole queue. */
static void assign_blame(attempt_t *attempt, const fault_t *fault, job_update_t *update)
{
    fault_t trouble;
    if (!attempt->run.started && is_submitters_fault(fault->code)) {
        report_overrule(&attempt->run.report, OUTCOME_REFUSED, "BadJob", "%s", fault->message);
    } else if (!attempt->run.started &&
               zygote_probe(attempt->slot->host, (profile_t){""}, &(int){0}, &trouble) < 0) {
        update->trouble = string_format("%s", trouble.message);
    } else if (fault->code == -EINTR || fault->code == -EBUSY) {
        log_about((subject_t){attempt->job->id}, "warning", "job_interrupted", "%s",
                  fault->message);
        report_overrule(&attempt->run.report, OUTCOME_LOST, "FleetFault", "%s", fault->message);
    } else {
        log_about((subject_t){attempt->job->id}, "error", "job_failed", "%s", fault->message);
        report_overrule(&attempt->run.report, OUTCOME_LOST, "FleetFault", "its worker failed: %s",
                        fault->message);
    }
}

void attempt_serve(const slot_resources_t *slot, job_t *job)
{
    const settings_t *settings = slot->host->settings;
    const kind_traits_t *kind = &kinds[kind_parse(buffer_bytes(&job->kind))];
    cache_path_t path = {slot->host->cache, client_chunks(slot->client)};
    chunk_store_t chunks = cache_store(&path);
    CLEANUP(mask_destroy) mask_t *mask = mask_new(buffer_bytes(&job->secrets));
    attempt_t attempt = {slot, job, kind, mask};
    attempt.context =
        (job_context_t){slot,
                        job,
                        kind,
                        &chunks,
                        {{settings->log_mb * MIB, send_log, &attempt, STREAM_STDOUT, {mask}},
                         {settings->log_mb * MIB, send_log, &attempt, STREAM_STDERR, {mask}}},
                        {settings, job, mask}};
    attempt.run = cell_run_of(&attempt.context, kind);
    fault_t fault;
    client_set_interrupt(slot->client, job->revoked_fd);
    client_set_job(slot->client, job->id);
    int r = perform(&attempt, &fault);
    logs_finish(&attempt.context.logs[0]);
    logs_finish(&attempt.context.logs[1]);

    job_update_t *update = memory_new(1, sizeof(*update));
    *update = (job_update_t){job, .is_result = true};
    /* A dropped job normally sends no result, and so goes back to the queue. But a job that may
     * already have had an effect outside its cell must not run again, so it is reported. */
    bool revoked = job_is_revoked(job), dropped = revoked && job_is_dropped(job);
    bool wanted =
        !dropped || (attempt.run.started && needs_have_effects(buffer_bytes(&job->needs)));
    if (wanted && dropped && (r < 0 || attempt.run.ended.ending == ENDING_KILLED))
        report_overrule(&attempt.run.report, OUTCOME_LOST, "FleetFault", "its worker was stopped");
    else if (revoked && !dropped)
        attempt.run.report.outcome = OUTCOME_CANCELLED; /* The store has the reason. */
    else if (wanted && r < 0)
        assign_blame(&attempt, &fault, update);
    results_mask_texts(mask, &attempt.run.report);
    if (wanted && !update->trouble)
        pack_result(&attempt, &update->item);
    /* The workspace is released first, so that the next job of the flow may evict it. */
    workspace_release(&attempt.workspace);
    mailbox_put(slot->updates, update);
    cell_run_free(&attempt.run);
    grants_free(&attempt.grants);
    buffer_free(&attempt.frames);
    buffer_free(&attempt.output);
    buffer_free(&attempt.files);
}
