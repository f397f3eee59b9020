#include "worker/slot/attempt.h"

#include "base/kind.h"
#include "base/log.h"
#include "worker/grants/grants.h"
#include "worker/grants/tap_bridge.h"
#include "worker/slot/execution.h"
#include "worker/slot/input_files.h"
#include "worker/slot/outcome.h"
#include "worker/slot/saved_files.h"

typedef struct {
    const slot_resources_t *slot;
    job_t *job;
    const kind_traits_t *kind;
    grants_t grants;
    tap_bridge_t *bridge;
    model_proxy_t model_proxy;
    terms_t terms;
    cached_source_t *cached;
    buffer_t frames;
    bool started; /* The cell was given the job. */
    int64_t log_sequence;
    report_t report;
    control_t ended;
    buffer_t output, files; /* payloads */
} attempt_t;

static int build_frames(attempt_t *attempt, fault_t *fault)
{
    const job_t *job = attempt->job;
    const chunk_store_t *store = client_chunks(attempt->slot->client);
    CLEANUP(buffer_free) buffer_t inputs = {0};
    CLEANUP(buffer_free) buffer_t inner = {0};
    if (source_cache_find(attempt->slot->source_cache, job, store, &attempt->cached, fault) < 0 ||
        job_read_inputs(job, store, &inputs, fault) < 0)
        return fault_code(fault);
    const char *module = attempt->kind->module;
    frame_add(&inner, FRAME_ENTRY, module ? bytes_of(module) : buffer_bytes(&job->entry));
    frame_add(&inner, FRAME_NAME, buffer_bytes(&job->name));
    frame_add(&inner, FRAME_SOURCE, buffer_bytes(&attempt->cached->source));
    frame_add(&inner, FRAME_ENVIRONMENT, buffer_bytes(&job->environment));
    frame_add(&inner, FRAME_MODEL, model_proxy_mode(job));
    if (module) {
        frame_add(&inner, FRAME_INPUTS, buffer_bytes(&inputs));
    } else {
        frame_add(&inner, FRAME_CODE, buffer_bytes(&attempt->cached->code));
        frame_add(&inner, FRAME_INPUTS,
                  outcome_check_inputs(&attempt->terms, buffer_bytes(&inputs), &attempt->report));
        attempt->report.expects_code = !attempt->cached->code.data;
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

/* Returns the network that a job of this kind has without any grant. */
static network_t least_network(const kind_traits_t *kind)
{
    return kind->has_loopback || kind->in_repository ? NETWORK_LOOPBACK : NETWORK_NONE;
}

/* Starts the zygotes that the rest of a promotion needs, since a slot that gets one job of a
 * promotion is likely to get the others. */
static void warm_up_for_promotion(zygotes_t *zygotes)
{
    for (const kind_traits_t *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        if (kind->module && !kind->in_repository) {
            CLEANUP(buffer_free) buffer_t modules = {0};
            kind_add_preloads(kind, &modules);
            zygotes_keep_warm(zygotes, (profile_t){modules.data, least_network(kind)});
        }
    }
}

static int open_cell(attempt_t *attempt, cell_t *cell, fault_t *fault)
{
    const job_t *job = attempt->job;
    const kind_traits_t *kind = attempt->kind;
    zygotes_t *zygotes = attempt->slot->zygotes;
    if (kind->warms_promotion)
        warm_up_for_promotion(zygotes);

    CLEANUP(buffer_free) buffer_t modules = {0};
    if (!kind->module) {
        buffer_add(&modules, buffer_bytes(&job->preload));
        if (job->environment.data)
            buffer_join(&modules, " ", bytes_of("reflex_cell.environment"));
    }
    kind_add_preloads(kind, &modules);

    profile_t profile = attempt->grants.profile;
    profile.modules = modules.data;
    profile.network = MAX(profile.network, least_network(kind));
    if (kind->in_repository) {
        profile.toolchains = true;
        profile.files_mb = job->memory_mb; /* The repository's files are kept in memory. */
        profile.processes_max = job->processes_max;
        zygotes_keep_warm(zygotes, profile);
    }
    return kind->module ? zygotes_open(zygotes, profile, cell, fault)
                        : zygotes_open_for_imports(zygotes, profile, cell, fault);
}

static int start_cell(attempt_t *attempt, cell_t *cell, fault_t *fault)
{
    const job_t *job = attempt->job;
    int r = open_cell(attempt, cell, fault);
    if (r < 0)
        return r;
    int sandbox_fd = cell->fds[CELL_SANDBOX], tap_fd = cell->fds[CELL_TAP];
    cache_path_t path = {attempt->slot->host->cache, client_chunks(attempt->slot->client)};
    chunk_store_t cached = cache_store(&path);
    if (input_files_write(job, &cached, sandbox_fd, fault) < 0 ||
        (tap_fd >= 0 && tap_bridge_new(tap_fd, &attempt->slot->host->offers.private_networks,
                                       &attempt->bridge, fault) < 0) ||
        cell_start(cell, job->timeout_ms, job->memory_mb * MIB, fault) < 0) {
        tap_bridge_destroy(&attempt->bridge);
        cell_close(cell);
        zygotes_discard(attempt->slot->zygotes, cell->zygote);
        return fault_code(fault);
    }
    return 0;
}

static int run_in_cell(attempt_t *attempt, cell_t *cell, fault_t *fault)
{
    /* A zygote may have died while it was idle, so a second gets a chance. */
    int r = start_cell(attempt, cell, fault);
    if (r == -ECHILD)
        r = start_cell(attempt, cell, fault);
    if (r < 0)
        return r;

    attempt->started = true;
    int64_t log_bytes = attempt->terms.settings->log_mb * MIB;
    logs_t logs[] = {{log_bytes, send_log, attempt, STREAM_STDOUT},
                     {log_bytes, send_log, attempt, STREAM_STDERR}};
    attempt->model_proxy = (model_proxy_t){attempt->terms.settings, attempt->job};
    execution_t execution = {cell, attempt->job->timeout_ms, attempt->job->revoked_fd,
                             logs, &attempt->report,         &attempt->model_proxy};
    r = execution_run(&execution, buffer_bytes(&attempt->frames), &attempt->ended, fault);
    CLEANUP(buffer_free) buffer_t refused = {0};
    if (attempt->bridge)
        tap_bridge_finish(attempt->bridge, &refused);
    if (refused.data)
        report_warn(&attempt->report, buffer_bytes(&refused));
    tap_bridge_destroy(&attempt->bridge);
    logs_finish(&logs[0]);
    logs_finish(&logs[1]);
    if (r < 0)
        zygotes_discard(attempt->slot->zygotes, cell->zygote);
    return r;
}

static int store_results(attempt_t *attempt, int sandbox_fd, fault_t *fault)
{
    const chunk_store_t *store = client_chunks(attempt->slot->client);
    CLEANUP(buffer_free) buffer_t manifest = {0};
    client_set_interrupt(attempt->slot->client, attempt->job->dropped_fd);
    const char *kept = attempt->kind->kept_folder;
    if (kept && saved_files_collect(sandbox_fd, kept, attempt->terms.settings->files_mb * MIB,
                                    store, &manifest, &attempt->report, fault) < 0)
        return fault_code(fault);
    int r = payload_make(store, buffer_bytes(&manifest), &attempt->files, fault);
    return r < 0 ? r
                 : payload_make(store, buffer_bytes(&attempt->report.output), &attempt->output,
                                fault);
}

static int perform(attempt_t *attempt, fault_t *fault)
{
    const job_t *job = attempt->job;
    const kind_traits_t *kind = attempt->kind;
    if (kind == &kinds[KIND_NONE]) {
        report_overrule(&attempt->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE,
                        "every worker is too old for a job of kind '%.*s'; upgrade one",
                        BYTES_FORMAT(job->kind));
        return 0;
    }
    attempt->terms.is_script = !kind->module && bytes_is(buffer_bytes(&job->entry), ENTRY_SCRIPT);
    attempt->terms.in_repository = kind->in_repository;
    attempt->terms.runs_tests = kind->runs_tests;
    if (kind->in_repository) /* A repository's report has a line for each test. */
        attempt->report.output_bytes_max = PAYLOAD_VALUE_MAX;

    int r = build_frames(attempt, fault);
    if (r < 0 || attempt->report.outcome == OUTCOME_REFUSED)
        return r;
    if (kind->executes && grants_gather(&attempt->grants, attempt->slot->host,
                                        attempt->slot->runtimes, job, fault) < 0) {
        report_overrule(&attempt->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE, "%s", fault->message);
        return 0;
    }
    CLEANUP(cell_close) cell_t cell = CELL_NONE;
    r = run_in_cell(attempt, &cell, fault);
    if (r < 0)
        return r;
    if (attempt->report.code.data)
        source_cache_keep_code(attempt->slot->source_cache, attempt->cached,
                               buffer_bytes(&attempt->report.code));
    outcome_decide(&attempt->terms, &attempt->ended, &attempt->report);
    if (attempt->report.outcome == OUTCOME_LOST) {
        log_about((subject_t){job->id}, "warning", "job_interrupted", "%s",
                  attempt->report.error_message.data);
        /* Another attempt follows, so this one's files are of use only if it was cancelled. */
        if (!job_is_revoked(job))
            return 0;
    }
    return store_results(attempt, cell.fds[CELL_SANDBOX], fault);
}

/* A suite's report and a command's open with `passed`, so that they need not be parsed here. */
static bool has_failed_tests(const attempt_t *attempt)
{
    static const char opening[] = "{\"passed\":false";
    return attempt->kind->runs_tests &&
           bytes_is(bytes_slice(buffer_bytes(&attempt->report.output), 0, strlen(opening)),
                    opening);
}

static void pack_result(const attempt_t *attempt, packer_t *out)
{
    const report_t *report = &attempt->report;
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
    pack_int(out, "wall_us", attempt->ended.wall_us);
    pack_int(out, "core_wait_us", attempt->ended.core_wait_us);
    pack_int(out, "cpu_us", attempt->ended.cpu_us);
    pack_int(out, "memory_peak_bytes", attempt->ended.memory_peak_bytes);
    pack_int(out, "tokens", attempt->model_proxy.tokens);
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
    if (!attempt->started && is_submitters_fault(fault->code)) {
        report_overrule(&attempt->report, OUTCOME_REFUSED, "BadJob", "%s", fault->message);
    } else if (!attempt->started &&
               zygote_probe(attempt->slot->host, (profile_t){""}, &(int){0}, &trouble) < 0) {
        update->trouble = string_format("%s", trouble.message);
    } else {
        log_about((subject_t){attempt->job->id}, "error", "job_failed", "%s", fault->message);
        report_overrule(&attempt->report, OUTCOME_LOST, "FleetFault", "its worker failed: %s",
                        fault->message);
    }
}

void attempt_serve(const slot_resources_t *slot, job_t *job)
{
    const settings_t *settings = slot->host->settings;
    attempt_t attempt = {slot, job, &kinds[kind_parse(buffer_bytes(&job->kind))],
                         .terms = {settings, false, job->timeout_ms, job->memory_mb},
                         .report = {.output_bytes_max = settings->output_mb * MIB}};
    fault_t fault;
    client_set_interrupt(slot->client, job->revoked_fd);
    client_set_job(slot->client, job->id);
    int r = perform(&attempt, &fault);

    job_update_t *update = memory_new(1, sizeof(*update));
    *update = (job_update_t){job, .is_result = true};
    /* A dropped job normally sends no result, and so goes back to the queue. But a job that may
     * already have had an effect outside its cell must not run again, so it is reported. */
    bool revoked = job_is_revoked(job), dropped = revoked && job_is_dropped(job);
    bool wanted = !dropped || (attempt.started && needs_have_effects(buffer_bytes(&job->needs)));
    if (wanted && dropped && (r < 0 || attempt.ended.ending == ENDING_KILLED))
        report_overrule(&attempt.report, OUTCOME_LOST, "FleetFault", "its worker was stopped");
    else if (revoked && !dropped)
        attempt.report.outcome = OUTCOME_CANCELLED; /* The store has the reason. */
    else if (wanted && r < 0)
        assign_blame(&attempt, &fault, update);
    if (wanted && !update->trouble)
        pack_result(&attempt, &update->item);
    mailbox_put(slot->updates, update);
    report_free(&attempt.report);
    grants_free(&attempt.grants);
    buffer_free(&attempt.frames);
    buffer_free(&attempt.output);
    buffer_free(&attempt.files);
}
