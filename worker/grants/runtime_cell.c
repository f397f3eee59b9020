#include "worker/grants/runtime_cell.h"

#include <dirent.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "worker/grants/proxy.h"
#include "worker/slot/execution.h"
#include "worker/slot/outcome.h"

#define MODULE "reflex_cell.runtime_builder"
#define PACKAGES "packages" /* This is the folder of /sandbox that the module fills. */
#define BUILD_MS_MAX ((int64_t)600 * 1000)
#define DEPTH_MAX 64

typedef struct {
    const host_t *host;
    const runtime_order_t *order;
    zygote_t *zygote;
    cell_t cell;
    job_folder_t folder;
    proxy_t *proxy;
    report_t report;
    control_t ended;
} builder_t;

static void builder_free(builder_t *self)
{
    proxy_destroy(&self->proxy);
    cell_close(&self->cell);
    zygote_destroy(&self->zygote);
    job_folder_discard(&self->folder);
    report_free(&self->report);
}

/* A worker that has no disk for cells installs in the cell's memory. */
static int open_cell(builder_t *self, fault_t *fault)
{
    const host_t *host = self->host;
    profile_t profile = {MODULE, .runtime_folder = self->order->built};
    if (!self->order->built)
        profile = (profile_t){MODULE,
                              NETWORK_LOOPBACK,
                              .toolchains = true,
                              .files_mb = host->settings->suite_memory_mb,
                              .processes_max = host->settings->suite_processes_max,
                              .on_disk = host->work_folder};
    if (zygote_new(host, profile, &self->zygote, fault) < 0 ||
        (profile.on_disk &&
         job_folder_make(&self->folder, host->work_folder, host->settings, fault) < 0))
        return fault_code(fault);
    self->cell.overlay.job = self->folder.id;
    if (cell_open(self->zygote, &self->cell, fault) < 0)
        return fault_code(fault);
    return self->order->built ? 0 : proxy_for_runtime(host, self->cell.fds, &self->proxy, fault);
}

static void add_job(const runtime_order_t *order, buffer_t *frames)
{
    CLEANUP(buffer_free) buffer_t inputs = {0};
    CLEANUP(buffer_free) buffer_t inner = {0};
    buffer_format(&inputs, "{\"has_home\":%s,\"text\":", order->draft ? "true" : "false");
    text_add_json(&inputs, bytes_of(order->requirements));
    buffer_format(&inputs, ",\"built_in\":");
    text_add_json(&inputs, bytes_of(order->built));
    buffer_format(&inputs, "}");
    frame_add(&inner, FRAME_ENTRY, bytes_of(MODULE));
    frame_add(&inner, FRAME_NAME, bytes_of("requirements"));
    frame_add(&inner, FRAME_INPUTS, buffer_bytes(&inputs));
    frame_add(frames, FRAME_JOB, buffer_bytes(&inner));
}

static void drop_log(void *context, int stream, bytes_t chunk)
{
    (void)context, (void)stream, (void)chunk;
}

/* Leaves the cell's outcome in the report. */
static int execute(builder_t *self, fault_t *fault)
{
    const settings_t *settings = self->host->settings;
    terms_t terms = {settings, false, BUILD_MS_MAX, settings->suite_memory_mb, true};
    if (open_cell(self, fault) < 0 ||
        cell_start(&self->cell, terms.timeout_ms, terms.memory_mb * MIB, fault) < 0)
        return fault_code(fault);
    CLEANUP(buffer_free) buffer_t frames = {0};
    add_job(self->order, &frames);
    logs_t logs[] = {{KIB, drop_log}, {KIB, drop_log}};
    model_proxy_t no_model = {settings, &(job_t){0}};
    job_folder_t *folder = self->folder.parent ? &self->folder : NULL;
    execution_t execution = {&self->cell, terms.timeout_ms, self->order->stop_fd,
                             logs,        &self->report,    &no_model,
                             folder};
    int r = execution_run(&execution, buffer_bytes(&frames), &self->ended, fault);
    logs_finish(&logs[0]);
    logs_finish(&logs[1]);
    if (r < 0)
        return r;
    outcome_decide(&terms, &self->ended, &self->report);
    if (folder)
        outcome_judge_disk(&terms, job_folder_finish(folder), &self->report);
    return 0;
}

/* The time of change is kept, since bytecode is valid only with it. */
static int copy_file(int from_fd, int to_at, const char *name, const struct stat *status)
{
    CLEANUP(fd_close)
    int to_fd = openat(to_at, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       status->st_mode & S_IXUSR ? 0755 : 0644);
    ssize_t size = to_fd < 0 ? -1 : 1;
    while (size > 0)
        size = sendfile(to_fd, from_fd, NULL, INT_MAX);
    return size < 0 ? -1 : futimens(to_fd, (struct timespec[]){status->st_atim, status->st_mtim});
}

static void folder_close(DIR **folder)
{
    int saved = errno;
    if (*folder)
        closedir(*folder);
    errno = saved;
}

/* Copies a file or a folder out of a cell that has ended, and leaves out anything else. It returns
 * -1 and sets errno if it fails, or if the files are larger than `*room` together. */
static int copy(int from_at, const char *from, int to_at, const char *to, int depth, int64_t *room)
{
    struct stat status;
    if (fstatat(from_at, from, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return 0;
    if ((*room -= status.st_size) < 0 || depth > DEPTH_MAX) {
        errno = *room < 0 ? EDQUOT : ENAMETOOLONG;
        return -1;
    }
    CLEANUP(fd_close) int from_fd = openat(from_at, from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (from_fd < 0 || S_ISREG(status.st_mode))
        return from_fd < 0 ? -1 : copy_file(from_fd, to_at, to, &status);
    CLEANUP(fd_close)
    int to_fd = mkdirat(to_at, to, 0755) < 0 ? -1 : openat(to_at, to, O_PATH | O_CLOEXEC);
    CLEANUP(folder_close) DIR *folder = to_fd < 0 ? NULL : fdopendir(from_fd);
    if (!folder)
        return -1;
    int folder_fd = fd_take(&from_fd);
    for (const struct dirent *it; (it = readdir(folder));)
        if (!string_is(it->d_name, ".") && !string_is(it->d_name, "..") &&
            copy(folder_fd, it->d_name, to_fd, it->d_name, depth + 1, room) < 0)
            return -1;
    return 0;
}

static int check_outcome(const builder_t *self, fault_t *fault)
{
    const report_t *report = &self->report;
    if (self->ended.ending == ENDING_TIMEOUT)
        return fault_set(fault, -EINTR, "its packages were not installed within ten minutes");
    if (report->outcome == OUTCOME_OK)
        return 0;
    bool was_interrupted = report->outcome == OUTCOME_LOST || self->ended.ending == ENDING_KILLED;
    return fault_set(fault, was_interrupted ? -EINTR : -EIO, "installing them failed: %.*s",
                     BYTES_FORMAT(report->error_message));
}

int runtime_cell_run(const host_t *host, const runtime_order_t *order, char **ret_versions,
                     fault_t *fault)
{
    CLEANUP(builder_free)
    builder_t self = {host, order, .cell = CELL_NONE, .report = {.output_bytes_max = MIB}};
    if (execute(&self, fault) < 0)
        return fault->code = -EINTR;
    if (check_outcome(&self, fault) < 0)
        return fault_code(fault);

    json_auto_t *output = json_loadb(self.report.output.data, self.report.output.size, 0, NULL);
    const char *versions;
    int is_new;
    if (json_unpack(output, "{s:s, s:b}", "versions", &versions, "is_new", &is_new) < 0) {
        /* What the proxy refused comes first, since pip then only says that it found nothing. */
        CLEANUP(buffer_free) buffer_t reasons = {0};
        proxy_finish(self.proxy, &reasons);
        buffer_join(&reasons, "\n",
                    bytes_of(json_string_value(json_object_get(output, "failure"))));
        return fault_set(fault, -ENOTSUP, "%.*s", BYTES_FORMAT(reasons));
    }
    int64_t room = host->settings->job_disk_mb * MIB;
    if (is_new && order->draft &&
        copy(self.cell.fds[CELL_SANDBOX], PACKAGES, AT_FDCWD, order->draft, 0, &room) < 0)
        return fault_errno(fault, "cannot copy them to REFLEX_RUNTIME_DIR");
    *ret_versions = string_format("%s", versions);
    return 0;
}
