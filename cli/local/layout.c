#include "cli/local/layout.h"

#include <libgen.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"

#define HASH_DIGITS 16

/* Does what realpath() does, except that the end of the path need not exist yet. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real || errno != ENOENT || string_is(path, "."))
        return real;
    CLEANUP(memory_free) char *for_parent = string_format("%s", path);
    CLEANUP(memory_free) char *for_name = string_format("%s", path);
    CLEANUP(memory_free) char *parent = resolve(dirname(for_parent));
    return parent ? string_format("%s/%s", string_is(parent, "/") ? "" : parent, basename(for_name))
                  : NULL;
}

int layout_init(layout_t *self, const char *root, const char *data_dir, fault_t *fault)
{
    CLEANUP(memory_free)
    char *given = data_dir ? string_format("%s", data_dir) : string_format("%s/.reflex", root);
    self->data = resolve(given);
    if (!self->data)
        return fault_errno(fault, "cannot use %s for the fleet's data (SANDBOX_DATA_DIR)", given);
    self->cluster = string_format("%s/postgres", self->data);
    self->cluster_draft = string_format("%s.new", self->cluster);
    self->log = string_format("%s/fleet.log", self->data);
    self->postgres_log = string_format("%s/postgres.log", self->data);
    self->lock = string_format("%s/fleet.lock", self->data);
    self->moved = string_format("%s/uses-a-server", self->data);
    self->state = string_format("%s/state.json", self->data);
    self->production = string_format("%s/production", self->data);
    self->work = string_format("%s/work", self->data);
    self->mirrors = string_format("%s/mirrors", self->data);
    self->spare = string_format("%s/spare", self->data);
    self->unpacked = string_format("%s/restore.new", self->data);

    unsigned char hash[crypto_hash_sha256_BYTES];
    char hex[2 * sizeof(hash) + 1];
    crypto_hash_sha256(hash, (const unsigned char *)self->data, strlen(self->data));
    self->sockets = string_format("/tmp/reflex-%u-%.*s", geteuid(), HASH_DIGITS,
                                  sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash)));
    self->private_sockets = string_format("%s/private", self->sockets);
    self->worker_sockets = string_format("%s/workers", self->sockets);
    self->client_endpoint = string_format("ipc://%s/broker", self->private_sockets);
    self->worker_endpoint = string_format("ipc://%s/broker", self->worker_sockets);
    self->database_url =
        string_format("postgresql://reflex@/postgres?host=%s&port=5432", self->private_sockets);
    return 0;
}

void layout_free(layout_t *self)
{
    char *paths[] = {self->data,
                     self->cluster,
                     self->cluster_draft,
                     self->log,
                     self->postgres_log,
                     self->lock,
                     self->state,
                     self->moved,
                     self->production,
                     self->work,
                     self->mirrors,
                     self->spare,
                     self->unpacked,
                     self->sockets,
                     self->private_sockets,
                     self->worker_sockets,
                     self->client_endpoint,
                     self->worker_endpoint,
                     self->database_url};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        free(paths[i]);
    *self = (layout_t){0};
}

int layout_make_data(const layout_t *self, fault_t *fault)
{
    struct stat status;
    if (file_make_parents(AT_FDCWD, self->data, fault) < 0)
        return fault_code(fault);
    if (mkdir(self->data, 0700) == 0) {
        CLEANUP(memory_free) char *ignore = string_format("%s/.gitignore", self->data);
        return file_write(AT_FDCWD, ignore, O_CREAT, bytes_of("*\n"), fault);
    }
    if (errno != EEXIST)
        return fault_errno(fault, "cannot create %s (SANDBOX_DATA_DIR can name another folder)",
                           self->data);
    if (stat(self->lock, &status) == 0 ? status.st_uid != geteuid() : errno == EACCES)
        return fault_set(
            fault, -EPERM,
            "the fleet in %s is another user's; run as that user, or set SANDBOX_DATA_DIR "
            "to a folder of your own",
            self->data);
    return 0;
}

static int make_folder(const char *path, mode_t mode, uid_t uid, gid_t gid, fault_t *fault)
{
    if ((mkdir(path, 0700) < 0 && errno != EEXIST) || chown(path, uid, gid) < 0 ||
        chmod(path, mode) < 0)
        return fault_errno(fault, "cannot prepare %s", path);
    return 0;
}

int layout_make_sockets(const layout_t *self, account_t daemons, account_t worker, fault_t *fault)
{
    /* Anyone can create a name in /tmp first. */
    struct stat status;
    if (mkdir(self->sockets, 0700) < 0 && (errno != EEXIST || lstat(self->sockets, &status) < 0 ||
                                           !S_ISDIR(status.st_mode) || status.st_uid != geteuid()))
        return fault_set(fault, -EPERM, "cannot make %s a folder of ours; if it exists, remove it",
                         self->sockets);
    bool is_root = geteuid() == 0;
    if (make_folder(self->sockets, is_root ? 0711 : 0700, geteuid(), getegid(), fault) < 0 ||
        make_folder(self->private_sockets, 0700, daemons.uid, daemons.gid, fault) < 0)
        return fault_code(fault);
    return make_folder(self->worker_sockets, is_root ? S_ISGID | 0750 : 0700, daemons.uid,
                       worker.gid, fault);
}

int layout_make_mirrors(const layout_t *self, account_t daemons, fault_t *fault)
{
    return make_folder(self->mirrors, 0700, daemons.uid, daemons.gid, fault);
}

int layout_lock_data(const layout_t *self)
{
    CLEANUP(fd_close) int fd = open(self->data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_EX) == 0 ? fd_take(&fd) : -1;
}

static pid_t lock_holder(const layout_t *self)
{
    CLEANUP(fd_close) int fd = open(self->lock, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

/* The sockets' folder is named after the data folder's path, so a copy does not have it. */
bool layout_is_linked_copy(const layout_t *self)
{
    struct stat status;
    return stat(self->lock, &status) == 0 && status.st_nlink > 1 &&
           access(self->sockets, F_OK) < 0 && lock_holder(self);
}

pid_t layout_supervisor(const layout_t *self)
{
    return layout_is_linked_copy(self) ? 0 : lock_holder(self);
}

json_t *layout_read_state(const layout_t *self)
{
    json_t *state = json_load_file(self->state, 0, NULL);
    pid_t supervisor = layout_supervisor(self);
    if (supervisor && json_integer_value(json_object_get(state, "supervisor")) == supervisor)
        return state;
    json_decref(state);
    return NULL;
}
