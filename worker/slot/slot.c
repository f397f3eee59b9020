#include "worker/slot/slot.h"

#include <pthread.h>
#include <sched.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "proto/client.h"
#include "worker/grants/grants.h"
#include "worker/grants/relay.h"
#include "worker/job.h"
#include "worker/route.h"
#include "worker/slot/execution.h"
#include "worker/slot/furniture.h"
#include "worker/slot/programs.h"
#include "worker/slot/saved_files.h"
#include "worker/slot/verdict.h"
#include "worker/slot/zygotes.h"

#define TEND_EVERY_MS 30000
/* A slot waits for the broker for as long as the job is ours. */
#define FOREVER_MS (INT64_MAX / 4)

/* Every kind of job is files, an entry point and a profile. */
typedef struct {
    const char *module;  /* of ours, whose run() is the job; NULL to run the reflex itself */
    const char *preload; /* what its zygote holds, if that is more */
    network_t network;
    const char *kept; /* the folder whose files are kept with the result; or NULL */
    bool in_repository;
} recipe_t;

#define READING "reflex_cell.reading."
/* They come in quick succession, and one zygote is enough for all. */
#define READERS \
    READING "inspector " READING "simulation " READING "preparation " READING "edge_cases"

#define REPOSITORY "reflex_cell.repository."
#define REPOSITORY_JOBS REPOSITORY "survey " REPOSITORY "command"

static const recipe_t recipes[KIND_COUNT] = {
    [KIND_RUN] = {NULL, .kept = "."},
    [KIND_TRIAL] = {NULL},
    [KIND_TEST] = {SUITE_MODULE, .network = NETWORK_LOOPBACK},
    [KIND_INSPECT] = {READING "inspector", READERS},
    [KIND_SIMULATE] = {READING "simulation", READERS},
    [KIND_PREPARE] = {READING "preparation", READERS},
    [KIND_PLAN] = {READING "edge_cases", READERS},
    [KIND_SCAN] = {SCANNER_MODULE},
    [KIND_SURVEY] = {REPOSITORY "survey", REPOSITORY_JOBS, NETWORK_LOOPBACK, NULL, true},
    [KIND_COMMAND] = {REPOSITORY "command", REPOSITORY_JOBS, NETWORK_LOOPBACK, KEPT_FOLDER, true},
};

struct slot {
    const host_t *host;
    int core;
    mailbox_t *jobs, *news;
    pthread_t thread;
    client_t *client; /* for blobs */
    zygotes_t *zygotes;
    programs_t *programs;
    runtimes_t *runtimes;
};

/* One job's stay in a slot. */
typedef struct {
    slot_t *slot;
    job_t *job;
    kind_t kind;
    const recipe_t *recipe;
    grants_t grants;
    relay_t *relay;
    oracle_t oracle;
    terms_t terms;
    program_t *program;
    buffer_t frames;
    bool started; /* its cell was given the job */
    int64_t log_sequence;
    report_t report;
    control_t ended;
    buffer_t output, files; /* payloads */
} visit_t;

static int build_frames(visit_t *visit, fault_t *fault)
{
    const job_t *job = visit->job;
    const chunk_store_t *store = client_chunks(visit->slot->client);
    CLEANUP(buffer_free) buffer_t inputs = {0};
    CLEANUP(buffer_free) buffer_t inner = {0};
    if (programs_find(visit->slot->programs, job, store, &visit->program, fault) < 0 ||
        payload_read(store, buffer_bytes(&job->inputs), &inputs, fault) < 0)
        return fault_code(fault);
    const char *module = visit->recipe->module;
    frame_add(&inner, FRAME_ENTRY, module ? bytes_of(module) : buffer_bytes(&job->entry));
    frame_add(&inner, FRAME_NAME, buffer_bytes(&job->name));
    frame_add(&inner, FRAME_SOURCE, buffer_bytes(&visit->program->source));
    frame_add(&inner, FRAME_ENVIRONMENT, buffer_bytes(&job->environment));
    if (module) {
        frame_add(&inner, FRAME_INPUTS, buffer_bytes(&inputs));
    } else {
        frame_add(&inner, FRAME_CODE, buffer_bytes(&visit->program->code));
        frame_add(&inner, FRAME_INPUTS,
                  verdict_on_inputs(&visit->terms, buffer_bytes(&inputs), &visit->report));
        visit->report.expects_code = !visit->program->code.data;
    }
    frame_add(&visit->frames, FRAME_JOB, buffer_bytes(&inner));
    return 0;
}

static void send_log(void *context, int stream, bytes_t chunk)
{
    visit_t *visit = context;
    job_news_t *news = memory_new(1, sizeof(*news));
    job_begin_item(visit->job, &news->item);
    pack_int(&news->item, "sequence", ++visit->log_sequence);
    pack_int(&news->item, "stream", stream);
    pack_binary(&news->item, "data", chunk);
    pack_end(&news->item);
    mailbox_put(visit->slot->news, news);
}

static profile_t profile_for(const recipe_t *recipe, profile_t granted)
{
    granted.network = MAX(granted.network, recipe->network);
    granted.modules = recipe->preload ? recipe->preload : recipe->module;
    return granted;
}

/* A slot that gets one job of a promotion is likely to get the others. */
static void expect_promotions(slot_t *self)
{
    for (kind_t kind = 0; kind < KIND_COUNT; kind++)
        if (recipes[kind].module && !recipes[kind].in_repository)
            zygotes_keep_warm(self->zygotes, profile_for(&recipes[kind], (profile_t){0}));
}

static int open_cell(visit_t *visit, cell_t *cell, fault_t *fault)
{
    const job_t *job = visit->job;
    profile_t profile = profile_for(visit->recipe, visit->grants.profile);
    if (visit->kind == KIND_PREPARE || visit->kind == KIND_TRIAL)
        expect_promotions(visit->slot);
    if (visit->recipe->in_repository) {
        profile.toolchains = true;
        profile.files_mb = job->memory_mb; /* its files are in memory */
        profile.processes_max = job->processes_max;
        zygotes_keep_warm(visit->slot->zygotes, profile);
    }
    if (profile.modules)
        return zygotes_open(visit->slot->zygotes, profile, cell, fault);

    CLEANUP(buffer_free) buffer_t imports = {0};
    buffer_add(&imports, buffer_bytes(&job->preload));
    if (job->environment.data)
        buffer_join(&imports, " ", bytes_of("reflex_cell.environment"));
    if (visit->kind == KIND_TRIAL) /* many of which raise */
        buffer_join(&imports, " ", bytes_of("inspect traceback"));
    profile.modules = imports.data;
    return zygotes_open_for_imports(visit->slot->zygotes, profile, cell, fault);
}

static int start_cell(visit_t *visit, cell_t *cell, fault_t *fault)
{
    const job_t *job = visit->job;
    int r = open_cell(visit, cell, fault);
    if (r < 0)
        return r;
    int sandbox_fd = cell->fds[CELL_SANDBOX], tap_fd = cell->fds[CELL_TAP];
    cache_path_t path = {visit->slot->host->cache, client_chunks(visit->slot->client)};
    chunk_store_t cached = cache_store(&path);
    if (furniture_write(job, &cached, sandbox_fd, fault) < 0 ||
        (tap_fd >= 0 && relay_new(tap_fd, &visit->relay, fault) < 0) ||
        cell_start(cell, job->timeout_ms, job->memory_mb * MIB, fault) < 0) {
        relay_destroy(&visit->relay);
        cell_close(cell);
        zygotes_discard(visit->slot->zygotes, cell->zygote);
        return fault_code(fault);
    }
    return 0;
}

static int run_in_cell(visit_t *visit, cell_t *cell, fault_t *fault)
{
    /* A zygote may have died while it was idle, so a second gets a chance. */
    int r = start_cell(visit, cell, fault);
    if (r == -ECHILD)
        r = start_cell(visit, cell, fault);
    if (r < 0)
        return r;

    visit->started = true;
    int64_t log_bytes = visit->terms.settings->log_mb * MIB;
    logs_t logs[] = {{log_bytes, send_log, visit, STREAM_STDOUT},
                     {log_bytes, send_log, visit, STREAM_STDERR}};
    visit->oracle =
        (oracle_t){visit->terms.settings, visit->grants.profile.network == NETWORK_EXTERNAL,
                   visit->job->model.data};
    execution_t execution = {cell, visit->job->timeout_ms, visit->job->revoked_fd,
                             logs, &visit->report,         &visit->oracle};
    r = execution_run(&execution, buffer_bytes(&visit->frames), &visit->ended, fault);
    relay_destroy(&visit->relay);
    logs_finish(&logs[0]);
    logs_finish(&logs[1]);
    if (r < 0)
        zygotes_discard(visit->slot->zygotes, cell->zygote);
    return r;
}

static int store_results(visit_t *visit, int sandbox_fd, fault_t *fault)
{
    const chunk_store_t *store = client_chunks(visit->slot->client);
    CLEANUP(buffer_free) buffer_t manifest = {0};
    if (visit->recipe->kept &&
        saved_files_collect(sandbox_fd, visit->recipe->kept, visit->terms.settings->files_mb * MIB,
                            store, &manifest, &visit->report, fault) < 0)
        return fault_code(fault);
    int r = payload_make(store, buffer_bytes(&manifest), &visit->files, fault);
    return r < 0 ? r
                 : payload_make(store, buffer_bytes(&visit->report.output), &visit->output, fault);
}

static int perform(visit_t *visit, fault_t *fault)
{
    const job_t *job = visit->job;
    visit->kind = kind_parse(buffer_bytes(&job->kind));
    visit->recipe = &recipes[visit->kind];
    if (visit->kind == KIND_NONE) {
        report_overrule(&visit->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE,
                        "every worker is too old for a job of kind '%.*s'; upgrade one",
                        BYTES_FORMAT(job->kind));
        return 0;
    }
    visit->terms.is_script =
        !visit->recipe->module && bytes_is(buffer_bytes(&job->entry), ENTRY_SCRIPT);
    visit->terms.in_repository = visit->recipe->in_repository;
    if (visit->recipe->in_repository) /* whose report has a line for each test */
        visit->report.output_bytes_max = PAYLOAD_VALUE_MAX;

    int r = build_frames(visit, fault);
    if (r < 0 || visit->report.outcome == OUTCOME_REFUSED)
        return r;
    if (kind_executes(visit->kind) &&
        grants_gather(&visit->grants, visit->slot->host, visit->slot->runtimes, job, fault) < 0) {
        report_overrule(&visit->report, OUTCOME_REFUSED, ERROR_UNAVAILABLE, "%s", fault->message);
        return 0;
    }
    CLEANUP(cell_close) cell_t cell = CELL_NONE;
    r = run_in_cell(visit, &cell, fault);
    if (r < 0)
        return r;
    if (visit->report.code.data)
        programs_keep_code(visit->slot->programs, visit->program,
                           buffer_bytes(&visit->report.code));
    verdict_on_run(&visit->terms, &visit->ended, &visit->report);
    return store_results(visit, cell.fds[CELL_SANDBOX], fault);
}

static void pack_result(const visit_t *visit, packer_t *out)
{
    const report_t *report = &visit->report;
    job_begin_item(visit->job, out);
    pack_string(out, "outcome", outcome_name(report->outcome));
    pack_binary(out, "output", buffer_bytes(&visit->output));
    pack_binary(out, "files", buffer_bytes(&visit->files));
    if (report->outcome != OUTCOME_OK) {
        pack_text(out, "error_type", buffer_bytes(&report->error_type));
        pack_text(out, "error_message", buffer_bytes(&report->error_message));
        pack_text(out, "traceback", buffer_bytes(&report->traceback));
    }
    pack_array(out, "warnings");
    for (size_t i = 0; i < report->warning_count; i++)
        pack_text(out, NULL, buffer_bytes(&report->warnings[i]));
    pack_end(out);
    pack_text(out, "pinned", buffer_bytes(&visit->grants.pinned));
    pack_int(out, "wall_us", visit->ended.wall_us);
    pack_int(out, "cpu_us", visit->ended.cpu_us);
    pack_int(out, "memory_peak_bytes", visit->ended.memory_peak_bytes);
    pack_int(out, "tokens", visit->oracle.tokens);
    pack_end(out);
}

/* What was sent with the job is missing, malformed or too large for a cell. */
static bool is_submitters_fault(int code)
{
    return code == -ENOENT || code == -EINVAL || code == -ENOSPC || code == -ENOTDIR ||
           code == -EISDIR;
}

/* Whose fault it was that a job has no verdict. If this worker can start nothing at all, the job
 * goes back untouched; or else a sick worker would use up the attempts of the whole queue. */
static void assign_blame(visit_t *visit, const fault_t *fault, job_news_t *news)
{
    fault_t trouble;
    if (!visit->started && is_submitters_fault(fault->code)) {
        report_overrule(&visit->report, OUTCOME_REFUSED, "BadJob", "%s", fault->message);
    } else if (!visit->started &&
               zygote_probe(visit->slot->host, (profile_t){""}, &(int){0}, &trouble) < 0) {
        news->trouble = string_format("%s", trouble.message);
    } else {
        log_about((subject_t){visit->job->id}, "error", "job_failed", "%s", fault->message);
        report_overrule(&visit->report, OUTCOME_LOST, "FleetFault", "its worker failed: %s",
                        fault->message);
    }
}

static void serve(slot_t *self, job_t *job)
{
    const settings_t *settings = self->host->settings;
    visit_t visit = {self, job, .terms = {settings, false, job->timeout_ms, job->memory_mb},
                     .report = {.output_bytes_max = settings->output_mb * MIB}};
    fault_t fault;
    client_set_interrupt(self->client, job->revoked_fd);
    client_set_job(self->client, job->id);
    int r = perform(&visit, &fault);

    job_news_t *news = memory_new(1, sizeof(*news));
    *news = (job_news_t){job, .is_result = true};
    /* A job that is dropped goes back to the queue, which one that may have had its effect must
     * not. */
    bool dropped = job_is_revoked(job);
    bool wanted = !dropped || (visit.started && needs_have_effects(buffer_bytes(&job->needs)));
    if (wanted && dropped && (r < 0 || visit.ended.ending == ENDING_KILLED))
        report_overrule(&visit.report, OUTCOME_LOST, "FleetFault", "its worker was stopped");
    else if (wanted && r < 0)
        assign_blame(&visit, &fault, news);
    if (wanted && !news->trouble)
        pack_result(&visit, &news->item);
    mailbox_put(self->news, news);
    report_free(&visit.report);
    grants_free(&visit.grants);
    buffer_free(&visit.frames);
    buffer_free(&visit.output);
    buffer_free(&visit.files);
}

static void *run_slot(void *argument)
{
    slot_t *self = argument;
    if (self->core >= 0) {
        cpu_set_t cores;
        CPU_ZERO(&cores);
        CPU_SET(self->core, &cores);
        sched_setaffinity(0, sizeof(cores), &cores);
    }
    for (int64_t tend_at_ms = 0; !mailbox_is_closed(self->jobs);) {
        if (clock_ms() >= tend_at_ms) {
            zygotes_tend(self->zygotes);
            tend_at_ms = clock_ms() + TEND_EVERY_MS;
        }
        job_t *job = mailbox_wait(self->jobs, TEND_EVERY_MS);
        if (job)
            serve(self, job);
    }
    zygotes_destroy(&self->zygotes);
    return NULL;
}

static void release(slot_t **self_p)
{
    zygotes_destroy(&(*self_p)->zygotes);
    programs_destroy(&(*self_p)->programs);
    runtimes_destroy(&(*self_p)->runtimes);
    client_destroy(&(*self_p)->client);
    memory_free(self_p);
}

int slot_new(const host_t *host, int core, mailbox_t *jobs, mailbox_t *news, slot_t **ret_slot,
             fault_t *fault)
{
    slot_t *self = memory_new(1, sizeof(*self));
    *self = (slot_t){host,
                     core,
                     jobs,
                     news,
                     .zygotes = zygotes_new(host),
                     .programs = programs_new(),
                     .runtimes = runtimes_new(host)};
    client_options_t options = {worker_route(host->settings), FOREVER_MS, FOREVER_MS, -1};
    int r = client_new(&options, &self->client, fault);
    if (r == 0)
        r = process_start_thread(&self->thread, run_slot, self, fault);
    if (r < 0)
        release(&self);
    else
        *ret_slot = self;
    return r;
}

void slot_destroy(slot_t **self_p)
{
    if (!*self_p)
        return;
    pthread_join((*self_p)->thread, NULL);
    release(self_p);
}
