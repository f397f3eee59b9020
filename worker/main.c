/* reflex-worker runs the jobs that a broker leases to it, each in a fresh cell.
 *
 * The main thread is the dispatcher (dispatcher.h), which talks to a broker. Each slot
 * (slot/slot.h) is a thread that runs one job at a time. Boxes and services have threads of their
 * own (resident/). channel.h shows the processes that build a cell. */
#include <sched.h>
#include <stdio.h>

#include "base/file.h"
#include "base/kind.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/vocabulary.h"
#include "model/model.h"
#include "worker/dispatcher.h"
#include "worker/resident/broker_links.h"
#include "worker/slot/slot.h"
#include "worker/slot/zygote.h"

static const char about[] =
    "reflex-worker runs the jobs that a broker leases to it, each in a fresh cell.\n"
    "  --probe   build one cell, print the isolation in force as JSON, and exit\n"
    "To join a fleet, run the line that `reflex worker enroll` prints: it sets REFLEX_BROKER and\n"
    "REFLEX_WORKER_KEY. Other settings: REFLEX_LABELS, REFLEX_SLOTS, REFLEX_WORKER_USER,\n"
    "REFLEX_CGROUP, the limits, and what it offers; docs/settings.md describes them. SIGTERM lets\n"
    "running jobs finish; SIGINT hands them back.\n";

typedef struct {
    host_t host;
    fault_t no_cgroup;  /* Why the worker has no cgroup, if it has none. */
    fault_t no_network; /* Why it cannot offer the whole network, if it was asked to. */
    int landlock_abi;
} worker_process_t;

static void worker_close(worker_process_t *self)
{
    disk_cache_destroy(&self->host.disk_cache);
    work_folder_destroy(&self->host.work_folder);
    cgroup_destroy(&self->host.cgroup);
    fd_close(&self->host.kills_fd);
    fd_close(&self->host.program_fd);
    offers_free(&self->host.offers);
    cache_destroy(&self->host.cache);
}

/* Takes a folder on the disk, and proves that a cell can be built on it. A worker that cannot do so
 * still runs everything but jobs in a repository. */
static bool open_disk(worker_process_t *self)
{
    host_t *host = &self->host;
    fault_t *fault = &host->no_disk;
    if (work_folder_new(host->offers.work, host->program_fd, &host->work_folder, fault) == 0 &&
        zygote_probe(host, (profile_t){"", .on_disk = true}, &self->landlock_abi, fault) == 0) {
        host->disk_cache = disk_cache_new(host->work_folder, host->settings->layers_mb * MIB);
        return true;
    }
    work_folder_destroy(&host->work_folder);
    fault_t cause = *fault;
    fault_write(fault, -ENOTSUP, "a worker cannot run repositories in %s: %s; " WORK_FOLDER_ADVICE,
                host->settings->work_dir ? host->settings->work_dir : WORK_FOLDER_TEMPORARY,
                cause.message);
    return false;
}

/* A worker that cannot offer the whole network still runs everything else, named hosts included. */
static void open_network(worker_process_t *self)
{
    fault_t why;
    if (zygote_probe(&self->host, (profile_t){"", NETWORK_EXTERNAL}, &(int){0}, &why) < 0)
        fault_wrap(&why, "it needs /dev/net/tun, open to the worker's user");
    else if (offers_add_network(&self->host.offers, &why) == 0)
        return;
    fault_write(&self->no_network, -ENOTSUP,
                "this worker offers named hosts, but not the whole network (ALLOW_EXTERNAL): %s",
                why.message);
}

/* Does what needs root, gives root up, and proves that a cell can be built. */
static int worker_open(worker_process_t *self, fault_t *fault)
{
    const settings_t *settings = self->host.settings;
    self->host.cache = cache_new(settings->cache_mb * MIB);
    account_t account;
    if (account_for_worker(settings, &account, fault) < 0 || model_check(settings, fault) < 0 ||
        transfer_start(fault) < 0)
        return fault_code(fault);
    if (cgroup_new(settings, account, &self->host.cgroup, &self->no_cgroup) == -EINVAL)
        return fault_set(fault, -EINVAL, "%s", self->no_cgroup.message);
    if (!self->host.cgroup)
        self->host.kills_fd = cgroup_open_own_kills();

    /* The program is opened now, because the worker's user may not be able to reach its folder. */
    CLEANUP(memory_free) char *program = process_installed_path("libexec/reflex/reflex-cell");
    self->host.program_fd = open(program, O_PATH | O_CLOEXEC);
    if (self->host.program_fd < 0)
        return fault_errno(fault, "cannot open %s", program);

    process_raise_descriptor_limit();
    if (offers_take_folders(&self->host.offers, settings, account, fault) < 0 ||
        account_become(account, fault) < 0 || offers_check(&self->host.offers, settings, fault) < 0)
        return fault_code(fault);
    if (!open_disk(self) &&
        zygote_probe(&self->host, (profile_t){""}, &self->landlock_abi, fault) < 0)
        return fault_wrap(fault, "this host cannot isolate a reflex (see `reflex doctor`)");
    if (settings->allow_external)
        open_network(self);
    return 0;
}

static const char *memory_limiter(const worker_process_t *self)
{
    return self->host.cgroup ? cgroup_kind(self->host.cgroup) : MEMORY_BY_SAMPLING;
}

/* Returns, as JSON, whether a zygote can import the module. */
static const char *can_load(const worker_process_t *self, const fault_t *failure,
                            const char *module)
{
    fault_t unused;
    bool loads =
        !failure && zygote_probe(&self->host, (profile_t){module}, &(int){0}, &unused) == 0;
    return loads ? "true" : "false";
}

static int print_probe(const worker_process_t *self, const fault_t *failure)
{
    CLEANUP(buffer_free) buffer_t out = {0};
    buffer_format(&out,
                  "{\"user\":%u,\"landlock\":%d,\"pytest\":%s,\"bandit\":%s,\"evidence\":%s,"
                  "\"memory\":\"%s\",\"no_cgroup\":",
                  geteuid(), self->landlock_abi, can_load(self, failure, kinds[KIND_TEST].module),
                  can_load(self, failure, kinds[KIND_SCAN].module),
                  can_load(self, failure, "reflex_cell.evidence_libraries"), memory_limiter(self));
    text_add_json(&out, bytes_of(self->host.cgroup ? "" : self->no_cgroup.message));
    buffer_format(&out, ",\"no_disk\":");
    text_add_json(&out, bytes_of(self->host.work_folder ? "" : self->host.no_disk.message));
    buffer_format(&out, ",\"no_network\":");
    text_add_json(&out, bytes_of(self->no_network.message));
    buffer_format(&out, ",\"failure\":");
    text_add_json(&out, bytes_of(failure ? failure->message : ""));
    printf("%s}\n", out.data);
    return failure != NULL;
}

/* When there is one slot for each core, each slot is pinned to its core. A cell's processes then
 * wake each other without crossing cores, which nearly doubles the rate of short runs. */
static int start_slots(const worker_process_t *self, const dispatcher_options_t *options,
                       const cpu_set_t *cores, slot_t **slots, fault_t *fault)
{
    int core = -1;
    for (int64_t i = 0; i < options->slots; i++) {
        if (options->slots == CPU_COUNT(cores))
            while (core++, !CPU_ISSET(core, cores))
                continue;
        int r = slot_new(&self->host, core, options->jobs, options->updates, &slots[i], fault);
        if (r < 0)
            return r;
    }
    return 0;
}

static int serve(const worker_process_t *self, int signals, fault_t *fault)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof(cores), &cores) < 0)
        return fault_errno(fault, "cannot count the cores");
    const settings_t *settings = self->host.settings;
    CLEANUP(memory_free)
    char *isolation = string_format("namespaces, seccomp, %s" ISOLATION_MEMORY_LABEL "%s",
                                    self->landlock_abi ? "Landlock, " : "", memory_limiter(self));
    CLEANUP(mailbox_destroy) mailbox_t *jobs = mailbox_new();
    CLEANUP(mailbox_destroy) mailbox_t *updates = mailbox_new();
    dispatcher_options_t options = {
        settings,  settings->slots ? settings->slots : CPU_COUNT(&cores),
        isolation, buffer_bytes(&self->host.offers.list),
        jobs,      updates};

    CLEANUP(dispatcher_destroy) dispatcher_t *dispatcher = NULL;
    CLEANUP(broker_links_destroy) broker_links_t *links = NULL;
    slot_t *slots[SLOTS_MAX] = {0};
    int r = dispatcher_new(&options, &dispatcher, fault);
    if (r == 0)
        r = broker_links_new(&self->host, dispatcher_id(dispatcher), &links, fault);
    if (r == 0)
        r = start_slots(self, &options, &cores, slots, fault);
    if (r == 0) {
        log_info("ready", "%" PRId64 " slots; %s", options.slots, isolation);
        process_notify_ready();
        r = dispatcher_run(dispatcher, links, signals, fault);
    }
    mailbox_close(jobs);
    for (int64_t i = 0; i < options.slots; i++)
        slot_destroy(&slots[i]);
    return r;
}

int main(int argc, char **argv)
{
    bool probe = argc == 2 && string_is(argv[1], "--probe");
    settings_t settings;
    process_start_daemon(probe ? 1 : argc, argv, about, &settings);
    int signals = process_signals_open(0);

    fault_t fault;
    CLEANUP(worker_close) worker_process_t worker = {{&settings, .kills_fd = -1, .program_fd = -1}};
    int r = worker_open(&worker, &fault);
    if (probe)
        return print_probe(&worker, r < 0 ? &fault : NULL);
    if (r == 0 && !worker.host.cgroup)
        log_warning("no_cgroup", "memory is limited by sampling: %s", worker.no_cgroup.message);
    if (r == 0 && !worker.host.work_folder)
        log_warning("no_disk", "%s", worker.host.no_disk.message);
    if (r == 0 && worker.no_network.code)
        log_warning("no_network", "%s", worker.no_network.message);
    if (r == 0)
        r = serve(&worker, signals, &fault);
    return process_end_daemon(r < 0 ? &fault : NULL);
}
