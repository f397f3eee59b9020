#include "worker/slot/cell_run.h"

#include "base/file.h"
#include "worker/disk/written.h"
#include "worker/slot/execution.h"

cell_run_t cell_run_of(job_context_t *context, const kind_traits_t *kind)
{
    const settings_t *settings = context->slot->host->settings;
    const job_t *job = context->job;
    /* A repository's report has a line for each test. */
    int64_t output_bytes_max = kind->in_repository ? PAYLOAD_VALUE_MAX : settings->output_mb * MIB;
    return (cell_run_t){context, kind,
                        .terms = {settings, false, job->timeout_ms, job->memory_mb,
                                  kind->in_repository, kind->runs_tests},
                        .cell = CELL_NONE, .report = {.output_bytes_max = output_bytes_max}};
}

static void close_cell(cell_run_t *self)
{
    tap_bridge_destroy(&self->bridge);
    proxy_destroy(&self->proxy);
    cell_close(&self->cell);
    job_folder_discard(&self->folder);
}

void cell_run_free(cell_run_t *self)
{
    close_cell(self);
    report_free(&self->report);
    buffer_free(&self->lacked);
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

static int open_cell(cell_run_t *self, fault_t *fault)
{
    const job_t *job = self->context->job;
    const kind_traits_t *kind = self->kind;
    const host_t *host = self->context->slot->host;
    zygotes_t *zygotes = self->context->slot->zygotes;
    if (kind->warms_promotion)
        warm_up_for_promotion(zygotes);

    CLEANUP(buffer_free) buffer_t modules = {0};
    if (!kind->module) {
        buffer_add(&modules, buffer_bytes(&job->preload));
        if (job->environment.data)
            buffer_join(&modules, " ", bytes_of("reflex_cell.environment"));
        if (job->declared_hosts.data || job->declared_secrets.data)
            buffer_join(&modules, " ", bytes_of("reflex_cell.grants"));
    }
    kind_add_preloads(kind, &modules);
    if (kind->in_repository)
        buffer_join(&modules, " ", bytes_of(UNPACKING_MODULE));

    profile_t profile = self->profile;
    profile.modules = modules.data;
    profile.network = MAX(profile.network, least_network(kind));
    if (kind->in_repository) {
        profile.toolchains = profile.on_disk = true;
        profile.files_mb = job->memory_mb; /* Only /dev/shm is kept in memory. */
        profile.processes_max = job->processes_max;
        zygotes_keep_warm(zygotes, profile);
        if (job_folder_make(&self->folder, host->work_folder, host->settings, fault) < 0)
            return fault_code(fault);
        self->cell.overlay = self->overlay;
        self->cell.overlay.job = self->folder.id;
    }
    return kind->module ? zygotes_open(zygotes, profile, &self->cell, fault)
                        : zygotes_open_for_imports(zygotes, profile, &self->cell, fault);
}

static int start_cell(cell_run_t *self, fault_t *fault)
{
    const slot_resources_t *slot = self->context->slot;
    if (open_cell(self, fault) < 0) {
        close_cell(self);
        return fault_code(fault);
    }
    int tap_fd = self->cell.fds[CELL_TAP];
    if (self->fill(self, fault) < 0 ||
        (tap_fd >= 0 &&
         tap_bridge_new(tap_fd, &slot->host->offers.private_networks, &self->bridge, fault) < 0) ||
        cell_start(&self->cell, self->terms.timeout_ms, self->terms.memory_mb * MIB, fault) < 0) {
        close_cell(self);
        zygotes_discard(slot->zygotes, self->cell.zygote);
        /* No room in a cell's own file system is the job's fault, but none on the disk is not. */
        if (self->kind->in_repository && fault->code == -ENOSPC)
            fault->code = -EIO;
        return fault_code(fault);
    }
    return 0;
}

/* Ends the cell's ways out, and warns of what they refused. */
static void finish_network(cell_run_t *self)
{
    CLEANUP(buffer_free) buffer_t refused = {0};
    CLEANUP(buffer_free) buffer_t lines = {0};
    if (self->bridge)
        tap_bridge_finish(self->bridge, &refused);
    if (refused.data)
        report_warn(&self->report, buffer_bytes(&refused));
    tap_bridge_destroy(&self->bridge);
    proxy_finish(self->proxy, &lines);
    self->has_met_outage = proxy_has_met_outage(self->proxy);
    buffer_set(&self->lacked, proxy_lacked_grant(self->proxy));
    for (bytes_t rest = buffer_bytes(&lines), line; bytes_split(&rest, '\n', &line);)
        report_warn(&self->report, line);
    proxy_destroy(&self->proxy);
}

/* A reflex that failed without a host which it declares is not to blame. */
static void excuse_missing_grant(cell_run_t *self)
{
    outcome_t outcome = self->report.outcome;
    if (self->lacked.data && !self->kind->module &&
        (outcome == OUTCOME_ERROR || outcome == OUTCOME_TIMEOUT))
        report_overrule(&self->report, OUTCOME_REFUSED, ERROR_NOT_GRANTED, "%s", self->lacked.data);
}

int cell_run_execute(cell_run_t *self, bytes_t frames, fault_t *fault)
{
    /* A zygote may have died while it was idle, so a second gets a chance. */
    int r = start_cell(self, fault);
    if (r == -ECHILD)
        r = start_cell(self, fault);
    if (r < 0)
        return r;

    self->started = true;
    job_context_t *context = self->context;
    job_folder_t *folder = self->kind->in_repository ? &self->folder : NULL;
    execution_t execution = {&self->cell,   self->terms.timeout_ms, context->job->revoked_fd,
                             context->logs, &self->report,          &context->model_proxy,
                             folder};
    /* A command's standard output is its own, even if its job has to build the layer first. */
    execution.is_all_stderr =
        self->terms.is_setup && kind_parse(buffer_bytes(&context->job->kind)) != KIND_SETUP;
    r = execution_run(&execution, frames, &self->ended, fault);
    finish_network(self);
    if (r < 0) {
        zygotes_discard(context->slot->zygotes, self->cell.zygote);
        return r;
    }
    outcome_decide(&self->terms, &self->ended, &self->report);
    excuse_missing_grant(self);
    if (folder)
        outcome_judge_disk(&self->terms, job_folder_finish(folder), &self->report);
    if (folder && folder->use == DISK_FULL)
        disk_cache_clear(context->slot->host->disk_cache);
    return 0;
}

int cell_run_prepare(cell_run_t *self, const char *module, bytes_t inputs, fault_t *fault)
{
    job_context_t *context = self->context;
    CLEANUP(buffer_free) buffer_t inner = {0};
    CLEANUP(buffer_free) buffer_t frames = {0};
    frame_add(&inner, FRAME_ENTRY, bytes_of(module));
    frame_add(&inner, FRAME_NAME, buffer_bytes(&context->job->name));
    frame_add(&inner, FRAME_INPUTS, inputs);
    frame_add(&frames, FRAME_JOB, buffer_bytes(&inner));
    self->terms.is_setup = true;
    self->terms.timeout_ms = self->terms.settings->setup_timeout_s * 1000;
    if (cell_run_execute(self, buffer_bytes(&frames), fault) < 0)
        return fault_code(fault);
    logs_flush(&context->logs[0]);
    logs_flush(&context->logs[1]);
    if (job_is_revoked(context->job))
        return fault_set(fault, -EINTR, "it was stopped");
    if (self->report.outcome == OUTCOME_LOST)
        return fault_set(fault, -EINTR, "%s", self->report.error_message.data);
    return 0;
}

int cell_run_write(const cell_run_t *self, const char *name, bytes_t content, fault_t *fault)
{
    return file_write(self->cell.fds[CELL_SANDBOX], name, O_CREAT | O_EXCL, content, fault);
}

int cell_run_keep(cell_run_t *self, const char *const *paths, const disk_entry_t *draft,
                  fault_t *fault)
{
    cell_close(&self->cell);
    CLEANUP(fd_close) int files_fd = disk_entry_open_files(draft);
    CLEANUP(fd_close) int upper_fd = written_open(self->folder.fd, DISK_UPPER);
    if (files_fd < 0 || upper_fd < 0)
        return fault_set(fault, -EIO, "cannot open a folder in REFLEX_WORK_DIR");
    int count = 0;
    for (const char *const *path = paths; *path; path++) {
        int r = written_move(upper_fd, files_fd, *path);
        if (r < 0)
            return fault_set(fault, -EIO, "cannot keep %s: %s", *path, strerror(-r));
        count += r;
    }
    return count;
}
