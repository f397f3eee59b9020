#include "cli/local/postgres.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/local/child.h"

#define DEBIAN_FOLDER "/usr/lib/postgresql"
#define READY_TRIES 600
#define READY_PAUSE_MS 50

static char *environment[] = {"PATH=/usr/bin:/bin", "TZ=UTC", NULL};

static bool has_server(const char *folder)
{
    CLEANUP(memory_free) char *path = string_format("%s/initdb", folder);
    return access(path, X_OK) == 0;
}

/* Returns the major version that made the cluster. Without a cluster, returns the newest that is
 * installed, or 0. */
static long wanted_version(const layout_t *layout)
{
    fault_t unused;
    CLEANUP(memory_free) char *stamp = string_format("%s/PG_VERSION", layout->cluster);
    CLEANUP(buffer_free) buffer_t text = {0};
    if (file_read(AT_FDCWD, stamp, KIB, &text, &unused) == 0)
        return strtol(text.data, NULL, 10);

    long newest = 0;
    DIR *versions = opendir(DEBIAN_FOLDER);
    for (struct dirent *entry; versions && (entry = readdir(versions));) {
        CLEANUP(memory_free) char *folder = string_format(DEBIAN_FOLDER "/%s/bin", entry->d_name);
        if (has_server(folder))
            newest = MAX(newest, strtol(entry->d_name, NULL, 10));
    }
    if (versions)
        closedir(versions);
    return newest;
}

int postgres_find(const layout_t *layout, const settings_t *settings, char **ret_folder,
                  fault_t *fault)
{
    long version = wanted_version(layout);
    char *folder = settings->postgres_bin ? string_format("%s", settings->postgres_bin)
                                          : string_format(DEBIAN_FOLDER "/%ld/bin", version);
    if (has_server(folder)) {
        *ret_folder = folder;
        return 0;
    }
    free(folder);
    if (settings->postgres_bin)
        return fault_set(fault, -ENOENT, "there is no initdb in %s (REFLEX_POSTGRES_BIN)",
                         settings->postgres_bin);
    return fault_set(
        fault, -ENOENT,
        "PostgreSQL's server is not installed; install Debian's postgresql%s%.0ld, or set "
        "REFLEX_POSTGRES_BIN or REFLEX_DATABASE_URL",
        version ? "-" : "", version);
}

int postgres_find_dump(const layout_t *layout, const settings_t *settings, bool is_private,
                       char **ret_program, fault_t *fault)
{
    CLEANUP(memory_free) char *folder = NULL;
    if (is_private && postgres_find(layout, settings, &folder, fault) < 0)
        return fault_code(fault);
    const char *other = settings->postgres_bin ? settings->postgres_bin : "/usr/bin";
    CLEANUP(memory_free) char *program = string_format("%s/pg_dump", folder ? folder : other);
    if (access(program, X_OK) < 0)
        return fault_set(fault, -ENOENT,
                         "there is no %s; install Debian's postgresql-client, or set "
                         "REFLEX_POSTGRES_BIN",
                         program);
    *ret_program = program;
    program = NULL;
    return 0;
}

char *postgres_seen_at(const layout_t *layout)
{
    return geteuid() == 0 ? string_format("%s/cluster", layout->sockets) : NULL;
}

/* One of PostgreSQL's programs, set to work on a cluster. */
typedef struct {
    child_t child;
    account_t account;
    char *program, *seen_at;
} tool_t;

static void tool_free(tool_t *self)
{
    free(self->program);
    free(self->seen_at);
}

/* `arguments` begins with the program's name, "-D" and a free place for the cluster. */
static int tool_prepare(tool_t *self, const layout_t *layout, const settings_t *settings,
                        char *cluster, char **arguments, fault_t *fault)
{
    CLEANUP(memory_free) char *folder = NULL;
    if (postgres_find(layout, settings, &folder, fault) < 0)
        return fault_code(fault);
    self->program = arguments[0] = string_format("%s/%s", folder, arguments[0]);
    self->seen_at = postgres_seen_at(layout);
    arguments[2] = self->seen_at ? self->seen_at : cluster;
    self->child = (child_t){arguments,      environment,
                            &self->account, self->seen_at ? cluster : NULL,
                            self->seen_at,  .death_signal = SIGINT};
    return 0;
}

static int start_server(const layout_t *layout, const settings_t *settings, account_t account,
                        char *cluster, pid_t *ret_pid, fault_t *fault)
{
    /* The queue's dead rows slow every claim until they are vacuumed. Shared memory in files of
     * the cluster is not left in /dev/shm by a kill. */
    char *arguments[] = {"postgres",
                         "-D",
                         NULL,
                         "-k",
                         layout->private_sockets,
                         "--port=5432",
                         "--listen_addresses=",
                         "--unix_socket_permissions=0700",
                         "--fsync=on",
                         "--autovacuum_naptime=30s",
                         "--dynamic_shared_memory_type=mmap",
                         "--log_checkpoints=off",
                         NULL};
    CLEANUP(tool_free) tool_t server = {.account = account};
    CLEANUP(fd_close)
    int log_fd = open(layout->postgres_log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log_fd < 0)
        return fault_errno(fault, "cannot open %s", layout->postgres_log);
    int r = tool_prepare(&server, layout, settings, cluster, arguments, fault);
    return r < 0 ? r : child_start(&server.child, log_fd, ret_pid, fault);
}

int postgres_start(const layout_t *layout, const settings_t *settings, account_t account,
                   pid_t *ret_pid, fault_t *fault)
{
    return start_server(layout, settings, account, layout->cluster, ret_pid, fault);
}

/* Runs one of the client programs on the cluster, as ourselves. Returns its exit status. */
static int run_client(const layout_t *layout, const settings_t *settings, char **arguments,
                      buffer_t *output, fault_t *fault)
{
    CLEANUP(memory_free) char *folder = NULL;
    if (postgres_find(layout, settings, &folder, fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free)
    char *program = arguments[0] = string_format("%s/%s", folder, arguments[0]);
    buffer_free(output);
    return child_run(&(child_t){arguments, environment, .death_signal = SIGINT}, output, fault);
}

static int fill_draft(const layout_t *layout, const settings_t *settings, account_t account,
                      const char *dump, fault_t *fault)
{
    pid_t server = 0;
    CLEANUP(buffer_free) buffer_t output = {0};
    char *url = layout->database_url;
    int r = start_server(layout, settings, account, layout->cluster_draft, &server, fault);
    for (int tries = 0; r == 0 && tries < READY_TRIES; tries++, poll(NULL, 0, READY_PAUSE_MS))
        if (run_client(layout, settings, (char *[]){"pg_isready", "-d", url, NULL}, &output,
                       fault) <= 0)
            break;
    if (r == 0)
        r = run_client(layout, settings,
                       (char *[]){"pg_restore", "--no-owner", "--no-privileges",
                                  "--single-transaction", "-d", url, (char *)dump, NULL},
                       &output, fault);
    if (server > 0 && kill(server, SIGINT) == 0)
        waitpid(server, NULL, 0);
    return r > 0 ? fault_set(fault, -EINVAL, "%.*s", BYTES_FORMAT(buffer_bytes(&output))) : r;
}

int postgres_create(const layout_t *layout, const settings_t *settings, account_t account,
                    const char *dump, fault_t *fault)
{
    char *draft = layout->cluster_draft;
    char *arguments[] = {"initdb",
                         "-D",
                         NULL,
                         "--username=reflex",
                         "--auth=trust",
                         "--encoding=UTF8",
                         "--locale=C.UTF-8",
                         "--no-instructions",
                         NULL};
    CLEANUP(tool_free) tool_t initdb = {.account = account};
    int r = tool_prepare(&initdb, layout, settings, draft, arguments, fault);
    if (r < 0 || access(layout->cluster, F_OK) == 0)
        return r;

    /* The cluster is made under another name, so that an interrupted initdb or restore never looks
     * like a cluster. */
    if (mkdir(draft, 0700) < 0 || chown(draft, account.uid, account.gid) < 0)
        return fault_errno(fault, "cannot create %s", draft);
    CLEANUP(buffer_free) buffer_t output = {0};
    initdb.child.needs_name = true;
    r = child_run(&initdb.child, &output, fault);
    if (r > 0)
        return fault_set(fault, -ENOTCONN, "cannot create the database: %s",
                         output.data + output.size - MIN(output.size, 600));
    if (r == 0 && dump)
        r = fill_draft(layout, settings, account, dump, fault);
    CLEANUP(fd_close) int data_fd = open(layout->data, O_RDONLY | O_CLOEXEC);
    if (r == 0 && (rename(draft, layout->cluster) < 0 || fsync(data_fd) < 0))
        return fault_errno(fault, "cannot create %s", layout->cluster);
    return r;
}
