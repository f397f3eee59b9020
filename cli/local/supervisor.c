#include "cli/local/supervisor.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "cli/local/child.h"
#include "cli/local/disk.h"
#include "cli/local/git_server.h"
#include "cli/local/installer_variable.h"
#include "cli/local/leftovers.h"
#include "cli/local/postgres.h"
#include "cli/local/scope.h"
#include "cli/local/secrets_key.h"
#include "proto/port.h"

#define RESTART_MS_MIN 25
#define RESTART_MS_MAX 2000
/* A process that ran this long was healthy, and starts again at once. */
#define HEALTHY_AFTER_MS 5000
#define STOP_MS_MAX 15000
#define POLL_MS 2000

/* The fleet's processes start in this order, and stop in the reverse order. */
enum {
    POSTGRES,
    BROKER,
    SCHEDULER,
    GATEWAY,
    WORKER,
    MEMBER_COUNT
};

static const struct {
    const char *role;
    int stop_signal;
} roles[MEMBER_COUNT] = {
    [POSTGRES] = {"postgres", SIGINT},    [BROKER] = {"broker", SIGTERM},
    [SCHEDULER] = {"scheduler", SIGTERM}, [GATEWAY] = {"gateway", SIGTERM},
    [WORKER] = {"worker", SIGINT},
};

typedef struct {
    pid_t pid; /* or 0 */
    int64_t started_ms, start_at_ms;
    int failures; /* exits with an error, in a row */
} member_t;

typedef struct {
    const settings_t *settings;
    layout_t layout;
    accounts_t accounts;
    const char *database_url;
    char *cluster_seen_at; /* where the broker, which watches the disk, sees the cluster */
    char *mirrors_seen_at; /* where the scheduler sees the mirrors, if it is another user */
    int lock_fd, signals_fd;
    /* The supervisor owns the gateway's listening sockets, so that connections wait while the
     * gateway restarts. */
    int http_fd;
    int boxes_fd; /* the socket for the host URLs of boxes */
    int first;    /* the first member: BROKER if the database is not ours */
    member_t members[MEMBER_COUNT];
    bool is_outdated; /* A daemon has found that the database is a newer release's. */
} supervisor_t;

int supervisor_prepare(const layout_t *layout, const settings_t *settings, accounts_t *ret_accounts,
                       fault_t *fault)
{
    /* Another server may know its callers by their user, or by files that only they can read. */
    ret_accounts->daemons = (account_t){geteuid(), getegid()};
    if ((!settings->database_url && account_for_database(&ret_accounts->daemons, fault) < 0) ||
        account_for_worker(settings, &ret_accounts->worker, fault) < 0)
        return fault_code(fault);
    return layout_make_sockets(layout, ret_accounts->daemons, ret_accounts->worker, fault);
}

/* Whether the variable names a proxy or certificate authorities, by which git reaches a remote. */
static bool is_for_https(const char *assignment)
{
    static const char *const patterns[] = {"*_PROXY", "SSL_CERT_*", "CURL_CA_BUNDLE",
                                           "GIT_SSL_CA*"};
    CLEANUP(memory_free) char *name = bytes_string((bytes_t){assignment, strcspn(assignment, "=")});
    for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* Whether a member inherits this variable. A gateway gets no credentials, and a worker gets only
 * those of the model and of package indexes. A daemon that uses the private database gets only
 * settings, and the scheduler what HTTPS needs, so that libpq's variables cannot lead it elsewhere.
 */
static bool passes_on(const supervisor_t *self, int member, const char *assignment)
{
    if (strncmp(assignment, "ASAN_OPTIONS=", strlen("ASAN_OPTIONS=")) == 0)
        return true;
    if (member == WORKER && strncmp(assignment, "REFLEX_LLM_", strlen("REFLEX_LLM_")) == 0)
        return true;
    if (member == WORKER && installer_variable_is(assignment))
        return true;
    if (member == SCHEDULER && is_for_https(assignment))
        return true;
    if (member == WORKER || member == GATEWAY)
        return settings_is_public(assignment);
    return self->settings->database_url || settings_is_known(assignment);
}

static int start_daemon(supervisor_t *self, int member, fault_t *fault)
{
    CLEANUP(memory_free) char *name = string_format("bin/reflex-%s", roles[member].role);
    CLEANUP(memory_free) char *program = process_installed_path(name);
    CLEANUP(memory_free)
    char *database = string_format("REFLEX_DATABASE_URL=%s", self->database_url);
    size_t count = 0;
    while (environ[count])
        count++;
    CLEANUP(memory_free) char **environment = memory_new(count + 2, sizeof(char *));
    count = 0;
    bool has_database = member == BROKER || member == SCHEDULER;
    if (has_database)
        environment[count++] = database;
    for (char **assignment = environ; *assignment; assignment++)
        if (passes_on(self, member, *assignment))
            environment[count++] = *assignment;

    /* The gateway and the worker give up root themselves, once they have their certificate or their
     * cgroup. */
    child_t child = {(char *[]){program, NULL},
                     environment,
                     has_database ? &self->accounts.daemons : NULL,
                     .input_fd = member == GATEWAY ? self->http_fd : 0,
                     .second_fd = member == GATEWAY ? self->boxes_fd : 0,
                     .death_signal = roles[member].stop_signal};
    if (member == BROKER && self->cluster_seen_at) {
        child.folder = self->layout.cluster;
        child.folder_seen_at = self->cluster_seen_at;
    }
    if (member == SCHEDULER && self->mirrors_seen_at) {
        child.folder = self->layout.mirrors;
        child.folder_seen_at = self->mirrors_seen_at;
    }
    /* The scheduler's user may be unable to reach reflex-pack, as under /root, so the scheduler has
     * that program as its standard input. */
    CLEANUP(memory_free) char *pack = process_installed_path("libexec/reflex/reflex-pack");
    CLEANUP(fd_close) int pack_fd = member == SCHEDULER ? open(pack, O_RDONLY | O_CLOEXEC) : -1;
    if (pack_fd >= 0)
        child.input_fd = pack_fd;
    CLEANUP(fd_close) int channel_fd = -1;
    if (member == SCHEDULER && self->accounts.daemons.uid != geteuid()) {
        CLEANUP(memory_free) char *seen_at = string_format("%s/remote.git", self->layout.sockets);
        if (git_server_start(seen_at, &channel_fd, fault) < 0)
            return fault_code(fault);
        child.second_fd = channel_fd;
    }
    CLEANUP(scope_free) scope_t scope = {0};
    if (member == WORKER)
        scope_wrap(&scope, self->settings, &child);
    return child_start(&child, STDERR_FILENO, &self->members[member].pid, fault);
}

static void schedule_restart(member_t *member, bool failed)
{
    bool was_healthy = clock_ms() - member->started_ms >= HEALTHY_AFTER_MS;
    member->failures = failed ? 1 + (was_healthy ? 0 : member->failures) : 0;
    member->pid = 0;
    member->start_at_ms =
        clock_ms() + MIN(RESTART_MS_MIN << MIN(member->failures, 10), RESTART_MS_MAX);
}

static void start(supervisor_t *self, int index)
{
    member_t *member = &self->members[index];
    fault_t fault;
    member->started_ms = clock_ms();
    int r = index == POSTGRES ? postgres_start(&self->layout, self->settings,
                                               self->accounts.daemons, &member->pid, &fault)
                              : start_daemon(self, index, &fault);
    if (r < 0) {
        log_error("start_failed", "%s", fault.message);
        schedule_restart(member, true);
    }
}

/* Writes state.json, and returns whether that succeeded. */
static bool write_state(const supervisor_t *self)
{
    json_t *processes = json_array(), *failures = json_object();
    for (int i = self->first; i < MEMBER_COUNT; i++) {
        CLEANUP(memory_free) char *birth = leftovers_process_identity(self->members[i].pid);
        if (self->members[i].pid)
            json_array_append_new(processes,
                                  json_pack("{s:s, s:i, s:s?}", "role", roles[i].role, "pid",
                                            self->members[i].pid, "birth", birth));
        json_object_set_new(failures, roles[i].role, json_integer(self->members[i].failures));
    }
    const settings_t *settings = self->settings;
    CLEANUP(memory_free)
    char *http_url = port_url(self->http_fd, settings->http, settings->tls_cert);
    json_auto_t *state =
        json_pack("{s:i, s:s, s:s, s:o, s:o, s:o}", "supervisor", getpid(), "database_url",
                  self->database_url, "http_url", http_url, "processes", processes, "failures",
                  failures, "options",
                  json_pack("{s:s?, s:s?, s:s?, s:s?}", "REFLEX_SLOTS", getenv("REFLEX_SLOTS"),
                            "REFLEX_LISTEN", settings->listen, "REFLEX_LABELS", settings->labels,
                            "REFLEX_HTTP", settings->http));
    json_object_set_new(state, "production_dir", json_string(settings->production_dir));
    CLEANUP(memory_free) char *text = json_dumps(state, JSON_COMPACT);
    fault_t fault;
    int r = file_replace(self->layout.state, 0600, bytes_of(text), &fault);
    if (r < 0)
        log_warning("state_unwritten", "%s", fault.message);
    return r == 0;
}

/* Collects the children that have ended, and returns whether any was a member. As a subreaper, the
 * supervisor also gets orphans: PostgreSQL's backends, and a killed worker's zygotes. */
static bool reap(supervisor_t *self, bool expected)
{
    bool changed = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (int i = self->first; i < MEMBER_COUNT; i++) {
            if (self->members[i].pid != pid)
                continue;
            int fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            /* A process that has only just started has no handler yet, and dies of the signal that
             * asks it to stop. */
            bool obeyed = status == 0 || fatal_signal == roles[i].stop_signal;
            if (!expected || !obeyed)
                log_warning("process_ended", "the %s ended with %s %d", roles[i].role,
                            fatal_signal ? "signal" : "status",
                            fatal_signal ? fatal_signal : WEXITSTATUS(status));
            self->is_outdated |= WIFEXITED(status) && WEXITSTATUS(status) == PROCESS_EXIT_OUTDATED;
            schedule_restart(&self->members[i], status != 0 && fatal_signal != SIGKILL);
            changed = true;
        }
    }
    return changed;
}

static bool data_is_gone(const supervisor_t *self)
{
    struct stat status;
    return fstat(self->lock_fd, &status) == 0 && status.st_nlink == 0;
}

static void watch_disk(const supervisor_t *self)
{
    if (disk_release_spare(&self->layout))
        log_warning("disk_full", "the disk is full, so %s is given up; make room there",
                    self->layout.spare);
    else if (self->first == POSTGRES)
        disk_hold_spare(&self->layout, self->settings);
}

static void keep_running(supervisor_t *self)
{
    bool changed = false; /* since the state was last written */
    for (int signal_number = 0; !signal_number || signal_number == SIGCHLD;) {
        changed |= reap(self, false);
        if (self->is_outdated || data_is_gone(self))
            return;
        watch_disk(self);
        int64_t wait_ms = POLL_MS;
        for (int i = self->first; i < MEMBER_COUNT; i++) {
            member_t *member = &self->members[i];
            if (!member->pid && clock_ms() >= member->start_at_ms) {
                start(self, i);
                changed = true;
            }
            if (!member->pid)
                wait_ms = MAX(MIN(wait_ms, member->start_at_ms - clock_ms()), 0);
        }
        if (changed)
            changed = !write_state(self);
        signal_number = process_signals_wait(self->signals_fd, (int)wait_ms);
    }
}

static void stop(supervisor_t *self, int index)
{
    member_t *member = &self->members[index];
    if (!member->pid)
        return;
    /* SIGCONT goes first. Sent later, it would cancel the SIGSTOP that the leak checker uses in a
     * process that is ending. */
    kill(member->pid, SIGCONT);
    kill(member->pid, roles[index].stop_signal);
    for (int64_t kill_at_ms = clock_ms() + STOP_MS_MAX; member->pid; reap(self, true)) {
        if (clock_ms() >= kill_at_ms)
            kill(member->pid, SIGKILL);
        process_signals_wait(self->signals_fd, POLL_MS);
    }
}

static void stop_all(supervisor_t *self)
{
    for (int i = MEMBER_COUNT - 1; i >= self->first; i--)
        stop(self, i);
    for (int64_t until_ms = clock_ms() + STOP_MS_MAX; clock_ms() < until_ms;) {
        pid_t orphan = waitpid(-1, NULL, WNOHANG);
        if (orphan < 0)
            break;
        if (orphan == 0)
            process_signals_wait(self->signals_fd, POLL_MS);
    }
    unlink(self->layout.spare);
    unlink(self->layout.state);
    file_remove_all(self->layout.sockets);
}

static void default_to(const char *setting, const char *path)
{
    const char *given = getenv(setting);
    if (!given || !given[0])
        setenv(setting, path, true);
}

static int open_port(const char *setting, const char *where, int *ret_fd, fault_t *fault)
{
    address_t address;
    if (address_parse_http(where, &address, fault) < 0 ||
        (*ret_fd = port_open(&address, fault)) < 0)
        return fault_wrap(fault, "%s", setting);
    return 0;
}

/* Opens a port on the host of `near`. It takes the port that is noted in `file` if that is free,
 * and any other if not, and notes which. */
static int open_usual_port(const supervisor_t *self, address_t near, const char *file, int *ret_fd,
                           fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", self->layout.data, file);
    CLEANUP(buffer_free) buffer_t noted = {0};
    file_read(AT_FDCWD, path, KIB, &noted, fault);
    address_t before = address_of_host(
                  near.host, noted.data ? (uint16_t)strtol(noted.data, NULL, 10) : near.port),
              any = address_of_host(near.host, 0);
    if ((*ret_fd = port_open(&before, fault)) < 0 && (*ret_fd = port_open(&any, fault)) < 0)
        return fault_code(fault);
    /* If the port cannot be noted, the next start only gets another port. */
    file_replace(path, 0600, bytes_of(digits_of(port_address(*ret_fd).port).text), fault);
    return 0;
}

static int open_http(supervisor_t *self, fault_t *fault)
{
    const settings_t *settings = self->settings;
    if ((settings->http ? open_port("REFLEX_HTTP", settings->http, &self->http_fd, fault)
                        : open_usual_port(self, address_of_host(ADDRESS_LOOPBACK, 0), "http-port",
                                          &self->http_fd, fault)) < 0)
        return fault_code(fault);
    address_t near = address_of_host(port_address(self->http_fd).host, 0);
    if ((settings->box_http
             ? open_port("REFLEX_BOX_HTTP", settings->box_http, &self->boxes_fd, fault)
             : open_usual_port(self, near, "box-port", &self->boxes_fd, fault)) < 0 ||
        port_check_tls(self->http_fd, "REFLEX_HTTP", settings, fault) < 0 ||
        port_check_tls(self->boxes_fd, "REFLEX_BOX_HTTP", settings, fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free)
    char *url = port_url(self->boxes_fd, settings->box_http ? settings->box_http : settings->http,
                         settings->tls_cert);
    if (!settings->box_url)
        setenv("REFLEX_BOX_URL", url, true);
    return 0;
}

/* If the folder cannot be made, as on a full disk, the scheduler uses a temporary one. */
static void place_mirrors(supervisor_t *self)
{
    if (self->settings->mirror_dir ||
        layout_make_mirrors(&self->layout, self->accounts.daemons, &(fault_t){0}) < 0)
        return;
    if (self->accounts.daemons.uid != geteuid())
        self->mirrors_seen_at = string_format("%s/mirrors", self->layout.sockets);
    setenv("REFLEX_MIRROR_DIR",
           self->mirrors_seen_at ? self->mirrors_seen_at : self->layout.mirrors, true);
}

static int set_up(supervisor_t *self, const char *data, fault_t *fault)
{
    if (layout_init(&self->layout, NULL, data, fault) < 0)
        return fault_code(fault);
    self->lock_fd = open(self->layout.lock, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (self->lock_fd < 0 || fcntl(self->lock_fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0)
        return fault_errno(fault, "cannot lock %s", self->layout.lock);
    log_info("starting", "the fleet in %s", data);
    if (open_http(self, fault) < 0)
        return fault_code(fault);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    self->first = self->settings->database_url ? BROKER : POSTGRES;
    self->database_url =
        self->first == BROKER ? self->settings->database_url : self->layout.database_url;
    unsetenv("REFLEX_TOKEN");
    /* A fleet must start on a full disk too, and only its secrets need the key. */
    if (secrets_key_export(self->layout.data, self->settings, fault) < 0)
        log_warning("secrets_key_missing", "%s", fault->message);
    setenv("REFLEX_CLIENT_ENDPOINT", self->layout.client_endpoint, true);
    setenv("REFLEX_WORKER_ENDPOINT", self->layout.worker_endpoint, true);
    /* Other hosts may share a server that is not ours, and a fleet has one main memory. */
    if (self->first == POSTGRES) {
        default_to("REFLEX_PRODUCTION_DIR", self->layout.production);
        self->cluster_seen_at = postgres_seen_at(&self->layout);
        setenv("REFLEX_DISK_PATH",
               self->cluster_seen_at ? self->cluster_seen_at : self->layout.cluster, true);
    }
    CLEANUP(memory_free) char *runtimes = string_format("%s/runtimes", self->layout.data);
    default_to("REFLEX_RUNTIME_DIR", runtimes);
    default_to("REFLEX_WORK_DIR", self->layout.work);
    if (supervisor_prepare(&self->layout, self->settings, &self->accounts, fault) < 0)
        return fault_code(fault);
    place_mirrors(self);
    return 0;
}

int supervisor_main(const settings_t *settings, const char *data)
{
    supervisor_t self = {settings, .signals_fd = process_signals_open(SIGCHLD)};
    fault_t fault;
    int r = set_up(&self, data, &fault);
    if (r == 0) {
        keep_running(&self);
        stop_all(&self);
    }
    free(self.cluster_seen_at);
    free(self.mirrors_seen_at);
    layout_free(&self.layout);
    if (self.is_outdated) {
        log_info("stopped", "the fleet has stopped, since its database is a newer release's");
        return PROCESS_EXIT_OUTDATED;
    }
    return process_end_daemon(r < 0 ? &fault : NULL);
}
