#include "cli/local/fleet.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/process.h"
#include "cli/local/backup.h"
#include "cli/local/child.h"
#include "cli/local/disk.h"
#include "cli/local/leftovers.h"
#include "cli/local/postgres.h"
#include "cli/local/supervisor.h"

#define LOOK_AGAIN_MS 10
#define ASK_FOR_MS 200
/* Our own PostgreSQL may be recovering from a crash; another server answers at once or not at all.
 */
#define START_MS_MAX 120000
#define START_EXTERNAL_MS_MAX 10000
#define LOOK_AT_LOG_MS 2000
#define STOP_MS_MAX 90000
/* After a crash, PostgreSQL refuses to start until the last of its old processes has gone. */
#define POSTGRES_FAILURES_MAX 7
#define LOG_BYTES_MAX (16 * MIB)

route_t fleet_local_route(const layout_t *layout)
{
    return (route_t){"the fleet's socket", layout->client_endpoint};
}

int fleet_ask_status(route_t route, int64_t patience_ms, message_t **ret_reply, fault_t *fault)
{
    CLEANUP(client_destroy) client_t *client = NULL;
    client_options_t options = {route, patience_ms, FLEET_STATUS_PATIENCE_MS, -1};
    int r = client_new(&options, &client, fault);
    return r < 0 ? r : client_call(client, OP_fleet_status, NULL, ret_reply, fault);
}

int fleet_stop(const layout_t *layout, fault_t *fault)
{
    pid_t supervisor = layout_supervisor(layout);
    CLEANUP(fd_close) int fd = supervisor ? pidfd_open(supervisor, 0) : -1;
    if (!supervisor || layout_supervisor(layout) != supervisor)
        return 0;
    if (fd < 0 || pidfd_send_signal(fd, SIGTERM, NULL, 0) < 0)
        return fault_errno(fault, "cannot stop the fleet's supervisor (process %d)", supervisor);
    if (poll(&(struct pollfd){fd, POLLIN}, 1, STOP_MS_MAX) <= 0)
        return fault_set(fault, -EIO, "the fleet has not stopped; see %s", layout->log);
    return 0;
}

/* Fills the fault with the cause of a failed start. That is the log's last fatal error or, if it
 * has none, its last complaint. */
static int explain_failed_start(const char *log, const char *what, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    CLEANUP(buffer_free) buffer_t cause = {0};
    file_read(AT_FDCWD, log, 2 * LOG_BYTES_MAX, &text, fault);
    bool is_error = false;
    for (bytes_t rest = buffer_bytes(&text), line; bytes_split(&rest, '\n', &line);) {
        json_auto_t *entry = json_loadb(line.data, line.size, 0, NULL);
        const char *event = json_string_value(json_object_get(entry, "event"));
        const char *message = json_string_value(json_object_get(entry, "message"));
        if (string_is(event, "starting"))
            is_error = false;
        bool is_fatal = entry ? string_is(event, "start_failed") || string_is(event, "newer_schema")
                              : memmem(line.data, line.size, "FATAL", 5) != NULL;
        if (is_fatal || (!is_error && (!entry || string_is(event, "database_unreachable"))))
            buffer_set(&cause, entry ? bytes_of(message) : line);
        is_error |= is_fatal;
    }
    return fault_set(fault, -ENOTCONN, "%s: %.*s (more in %s)", what, BYTES_FORMAT(cause), log);
}

static int check_failures(const layout_t *layout, const json_t *state, fault_t *fault)
{
    const char *role;
    json_t *count;
    json_object_foreach (json_object_get(state, "failures"), role, count) {
        bool is_postgres = string_is(role, "postgres");
        CLEANUP(memory_free) char *what = string_format("the fleet's %s cannot start", role);
        if (json_integer_value(count) > (is_postgres ? POSTGRES_FAILURES_MAX : 0))
            return explain_failed_start(is_postgres ? layout->postgres_log : layout->log, what,
                                        fault);
    }
    return 0;
}

/* On a full disk the supervisor cannot even write down what has failed. */
static int check_disk(const layout_t *layout, const json_t *state, fault_t *fault)
{
    const json_t *failures = json_object_get(json_object_get(state, "failures"), "postgres");
    if (access(layout->spare, F_OK) == 0)
        return 0; /* The supervisor is about to remove the spare file. */
    return disk_check(layout, json_integer_value(failures) > 1 ? DISK_LOW_BYTES : 0, fault);
}

/* Whether the broker has heard from this supervisor's own worker. */
static bool is_ready(const layout_t *layout, const json_t *state)
{
    const json_t *processes = json_object_get(state, "processes");
    const json_t *last = json_array_get(processes, json_array_size(processes) - 1);
    CLEANUP(memory_free)
    char *name = process_name((pid_t)json_integer_value(json_object_get(last, "pid")));
    CLEANUP(message_destroy) message_t *reply = NULL;
    fault_t unused;
    if (!state || fleet_ask_status(fleet_local_route(layout), ASK_FOR_MS, &reply, &unused) < 0)
        return false;
    WIRE_EACH (worker, message_body(reply), "workers")
        if (bytes_is(wire_bytes(worker, "name"), name))
            return true;
    return false;
}

/* Whether the log shows a migration that has begun since the fleet started, and has not ended. */
static bool is_migrating(const char *log)
{
    fault_t unused;
    CLEANUP(buffer_free) buffer_t text = {0};
    file_read(AT_FDCWD, log, 2 * LOG_BYTES_MAX, &text, &unused);
    int under_way = 0; /* The lines of two daemons may come in either order. */
    for (bytes_t rest = buffer_bytes(&text), line; bytes_split(&rest, '\n', &line);) {
        json_auto_t *entry = json_loadb(line.data, line.size, 0, NULL);
        const char *event = json_string_value(json_object_get(entry, "event"));
        if (string_is(event, "starting"))
            under_way = 0;
        else if (string_is(event, "migrating"))
            under_way++;
        else if (string_is(event, "migrated") || string_is(event, "migration_failed"))
            under_way--;
    }
    return under_way > 0;
}

/* Waits until the fleet can run a job. `child` is the supervisor if we have just started it, or 0.
 * A migration takes as long as the data needs, and stopping the fleet would undo it, so the time
 * limit starts again while one is under way. */
static int await_ready(const layout_t *layout, const settings_t *settings, pid_t child,
                       fault_t *fault)
{
    int64_t start_ms_max = settings->database_url ? START_EXTERNAL_MS_MAX : START_MS_MAX;
    int64_t until_ms = clock_ms() + start_ms_max, look_at_ms = clock_ms() + LOOK_AT_LOG_MS;
    while (clock_ms() < until_ms &&
           (child ? waitpid(child, NULL, WNOHANG) == 0 : layout_supervisor(layout))) {
        json_auto_t *state = layout_read_state(layout);
        if (is_ready(layout, state))
            return 0;
        if (check_disk(layout, state, fault) < 0 || check_failures(layout, state, fault) < 0)
            return fault_code(fault);
        if (clock_ms() >= look_at_ms) {
            if (is_migrating(layout->log))
                until_ms = clock_ms() + start_ms_max;
            look_at_ms = clock_ms() + LOOK_AT_LOG_MS;
        }
        poll(NULL, 0, LOOK_AGAIN_MS);
    }
    return explain_failed_start(layout->log, "the fleet did not become ready", fault);
}

static void rotate(const char *log)
{
    struct stat status;
    CLEANUP(memory_free) char *older = string_format("%s.1", log);
    if (stat(log, &status) == 0 && status.st_size > LOG_BYTES_MAX)
        rename(log, older);
}

/* Makes a setting's path absolute, since the fleet's processes do not run in the current folder. */
static void make_absolute(const char *setting)
{
    const char *path = getenv(setting);
    CLEANUP(memory_free) char *here = get_current_dir_name();
    if (!path || !here || !path[0] || path[0] == '/' || strstr(path, "://"))
        return;
    CLEANUP(memory_free) char *absolute = string_format("%s/%s", here, path);
    setenv(setting, absolute, true);
}

/* Refuses to start a private database for a fleet that has moved to a server. That database would
 * be empty or stale, and would look like the fleet's. */
static int check_has_not_moved(const layout_t *layout, const settings_t *settings, fault_t *fault)
{
    if (settings->database_url || access(layout->moved, F_OK) < 0)
        return 0;
    return fault_set(fault, -EINVAL,
                     "this folder's fleet keeps its data on a server; set REFLEX_DATABASE_URL as "
                     "before, or remove %s to use a private database instead",
                     layout->moved);
}

static int make_cluster(const layout_t *layout, const settings_t *settings, accounts_t accounts,
                        const char *backup, fault_t *fault)
{
    int r = backup ? backup_restore(layout, settings, accounts, backup, fault)
                   : postgres_create(layout, settings, accounts.daemons, NULL, fault);
    file_remove_all(layout->cluster_draft);
    return r;
}

static int launch(const layout_t *layout, const settings_t *settings, const char *backup,
                  pid_t *ret_pid, fault_t *fault)
{
    accounts_t accounts;
    leftovers_of_fleet(layout, &(sweep_t){.removes = true});
    bool is_new = !settings->database_url && access(layout->cluster, F_OK) < 0;
    if (check_has_not_moved(layout, settings, fault) < 0 ||
        (is_new && disk_check(layout, DISK_CLUSTER_BYTES, fault) < 0) ||
        supervisor_prepare(layout, settings, &accounts, fault) < 0)
        return fault_code(fault);
    if (!settings->database_url && make_cluster(layout, settings, accounts, backup, fault) < 0) {
        file_remove_all(layout->sockets);
        return fault_code(fault);
    }
    rotate(layout->log);
    rotate(layout->postgres_log);
    CLEANUP(fd_close)
    int log_fd = open(layout->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log_fd < 0)
        return fault_errno(fault, "cannot open %s", layout->log);

    make_absolute("REFLEX_PRODUCTION_DIR");
    make_absolute("REFLEX_RUNTIME_DIR");
    make_absolute("REFLEX_WORK_DIR");
    make_absolute("REFLEX_WHEELS");
    make_absolute("REFLEX_DISK_PATH");
    make_absolute("REFLEX_TLS_CERT");
    make_absolute("REFLEX_TLS_KEY");
    CLEANUP(memory_free) char *program = process_installed_path("bin/reflex");
    child_t child = {(char *[]){program, SUPERVISOR_ARGUMENT, layout->data, NULL}, environ};
    return child_start(&child, log_fd, ret_pid, fault);
}

/* A fleet that is up already may still work, and then says itself that the disk is full. */
static int check_disk_to_start(const layout_t *layout, fault_t *fault)
{
    if (layout_supervisor(layout))
        return 0;
    disk_release_spare(layout);
    return disk_check(layout, 0, fault);
}

int fleet_start(const layout_t *layout, const settings_t *settings, const char *backup,
                fault_t *fault)
{
    if (check_disk_to_start(layout, fault) < 0 || layout_make_data(layout, fault) < 0)
        return fault_code(fault);
    CLEANUP(fd_close) int lock_fd = layout_lock_data(layout);
    if (lock_fd < 0)
        return fault_errno(fault, "cannot lock %s", layout->data);

    if (layout_is_linked_copy(layout))
        return fault_set(fault, -EEXIST,
                         "%s shares its files, by hard links, with a fleet that is up; make a copy "
                         "with `reflex backup` instead",
                         layout->data);
    if (backup && settings->database_url)
        return fault_set(fault, -EEXIST,
                         "--restore makes a new private database; unset REFLEX_DATABASE_URL");
    if (backup && (layout_supervisor(layout) || access(layout->cluster, F_OK) == 0))
        return fault_set(fault, -EEXIST,
                         "--restore makes a new private database, and this folder has a fleet; run "
                         "`reflex down`, and move %s aside",
                         layout->data);
    pid_t child = 0;
    if (!layout_supervisor(layout) && launch(layout, settings, backup, &child, fault) < 0)
        return fault_code(fault);
    int r = await_ready(layout, settings, child, fault);
    if (r < 0 && child) {
        fault_t unused;
        fleet_stop(layout, &unused);
    }
    if (r == 0 && child && settings->database_url)
        r = file_write(AT_FDCWD, layout->moved, O_CREAT, bytes_of(""), fault);
    return r;
}
