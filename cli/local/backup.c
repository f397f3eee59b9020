#include "cli/local/backup.h"

#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/local/child.h"
#include "cli/local/main_memory.h"
#include "cli/local/postgres.h"
#include "cli/local/secrets_key.h"
#include "cli/local/snapshot.h"

#define MEMORY_FOLDER "production"
#define DUMP "reflex.dump"
#define ARCHIVE "backup.tar"

/* The private folder in which a backup is put together, beside its file. It is a global so that a
 * signal handler can remove it. */
static struct {
    char *path;
    int fd, memory_fd;
} draft;

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

static void remove_draft(void)
{
    for (size_t i = 0; i < MAIN_MEMORY_FILE_COUNT; i++)
        unlinkat(draft.memory_fd, main_memory_files[i], 0);
    unlinkat(draft.fd, MEMORY_FOLDER, AT_REMOVEDIR);
    unlinkat(draft.fd, SECRETS_KEY_FILE, 0);
    unlinkat(draft.fd, DUMP, 0);
    unlinkat(draft.fd, ARCHIVE, 0);
    rmdir(draft.path);
}

static void on_ending_signal(int signal_number)
{
    remove_draft();
    raise(signal_number);
}

/* A signal that this process was started to ignore, as under nohup, stays ignored. */
static void set_ending_handler(void (*handler)(int))
{
    for (size_t i = 0; i < ARRAY_LEN(ending_signals); i++) {
        struct sigaction before;
        if (sigaction(ending_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(ending_signals[i],
                      &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND}, NULL);
    }
}

static int open_draft(const char *folder, fault_t *fault)
{
    draft.path = string_format("%s/.reflex-backup-XXXXXX", folder);
    draft.fd = draft.memory_fd = -1;
    if (!mkdtemp(draft.path) || (draft.fd = open(draft.path, O_PATH | O_CLOEXEC)) < 0 ||
        mkdirat(draft.fd, MEMORY_FOLDER, 0700) < 0 ||
        (draft.memory_fd = openat(draft.fd, MEMORY_FOLDER, O_PATH | O_CLOEXEC)) < 0)
        return fault_errno(fault, "cannot write in %s", folder);
    set_ending_handler(on_ending_signal);
    return 0;
}

static void close_draft(void)
{
    remove_draft();
    set_ending_handler(SIG_DFL);
    fd_close(&draft.memory_fd);
    fd_close(&draft.fd);
    memory_free(&draft.path);
}

/* The first of `arguments` is left free for the program's path. */
static int run_tar(char **arguments, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t output = {0};
    arguments[0] = "/bin/tar";
    int r =
        child_run(&(child_t){arguments, (char *[]){NULL}, .death_signal = SIGKILL}, &output, fault);
    return r > 0 ? fault_set(fault, -EIO, "%.*s", BYTES_FORMAT(buffer_bytes(&output))) : r;
}

/* No run commits to the main memory between the snapshot and the copy. So a run that the database
 * has as finished has had its effect, and one that it has as queued has had none. Returns whether
 * there is a main memory. */
static int capture(const backup_source_t *source, snapshot_t *snapshot, fault_t *fault)
{
    CLEANUP(main_memory_destroy) main_memory_t *memory = NULL;
    if ((source->production_dir && main_memory_lock(source->production_dir, &memory, fault) < 0) ||
        snapshot_take(snapshot, fault) < 0 ||
        (memory && main_memory_copy(memory, draft.memory_fd, fault) < 0))
        return fault_code(fault);
    return memory != NULL;
}

static int fill_draft(const backup_source_t *source, backup_summary_t *summary, fault_t *fault)
{
    CLEANUP(snapshot_destroy) snapshot_t *snapshot = NULL;
    CLEANUP(memory_free) char *dump = string_format("%s/" DUMP, draft.path);
    CLEANUP(memory_free) char *archive = string_format("%s/" ARCHIVE, draft.path);
    int has_main_memory;
    if (snapshot_connect(source->database_url, &snapshot, fault) < 0 ||
        (has_main_memory = capture(source, snapshot, fault)) < 0 ||
        snapshot_dump(snapshot, source->pg_dump, dump, fault) < 0)
        return fault_code(fault);
    summary->has_main_memory = has_main_memory;
    snapshot_destroy(&snapshot);
    bool has_key = source->secrets_key.size > 0;
    if (has_key && file_write(draft.fd, SECRETS_KEY_FILE, O_CREAT, source->secrets_key, fault) < 0)
        return fault_code(fault);
    if (has_key && fchmodat(draft.fd, SECRETS_KEY_FILE, 0600, 0) < 0)
        return fault_errno(fault, "cannot write in %s", draft.path);
    return run_tar((char *[]){NULL, "--create", "--format=gnu", "--no-unquote", "--file", archive,
                              "--directory", draft.path, MEMORY_FOLDER,
                              has_key ? SECRETS_KEY_FILE : DUMP, has_key ? DUMP : NULL, NULL},
                   fault);
}

static int put_in_place(const char *folder, const char *path, backup_summary_t *summary,
                        fault_t *fault)
{
    struct stat status;
    CLEANUP(fd_close) int fd = openat(draft.fd, ARCHIVE, O_RDONLY | O_CLOEXEC);
    CLEANUP(fd_close) int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fchmod(fd, 0600) < 0 || fsync(fd) < 0 || fstat(fd, &status) < 0 ||
        renameat(draft.fd, ARCHIVE, AT_FDCWD, path) < 0 || (folder_fd >= 0 && fsync(folder_fd) < 0))
        return fault_errno(fault, "cannot write %s", path);
    summary->bytes = status.st_size;
    return 0;
}

int backup_write(const backup_source_t *source, const char *path, backup_summary_t *ret_summary,
                 fault_t *fault)
{
    struct stat status;
    if (string_is(path, "-") || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return fault_set(fault, -EINVAL, "%s is not a regular file; name one for the backup", path);
    CLEANUP(memory_free) char *above = string_format("%s", path);
    CLEANUP(memory_free) char *folder = realpath(dirname(above), NULL);
    if (!folder)
        return fault_errno(fault, "cannot write %s", path);
    backup_summary_t summary = {0};
    int r = open_draft(folder, fault);
    if (r == 0)
        r = fill_draft(source, &summary, fault);
    if (r == 0)
        r = put_in_place(folder, path, &summary, fault);
    close_draft();
    if (r == 0)
        *ret_summary = summary;
    return r;
}

/* A tar file begins with the name of its first member. */
static bool is_backup(const char *path)
{
    static const char first[] = MEMORY_FOLDER "/";
    char start[sizeof(first)];
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
           memcmp(start, first, sizeof(first)) == 0;
}

/* Returns whether the backup has a key for secrets. */
static bool has_secrets_key(const char *path)
{
    return run_tar((char *[]){NULL, "--list", "--occurrence", "--no-unquote", "--file",
                              (char *)path, SECRETS_KEY_FILE, NULL},
                   &(fault_t){0}) == 0;
}

/* Returns 1 if it has given the fleet a key. */
static int restore_secrets_key(const layout_t *layout, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t key = {0};
    if (secrets_key_read(layout->unpacked, &key, fault) < 0)
        return fault_code(fault);
    return key.size > 0 ? secrets_key_install(layout->data, buffer_bytes(&key), fault) : 0;
}

static int restore_unpacked(const layout_t *layout, const settings_t *settings, accounts_t accounts,
                            fault_t *fault)
{
    CLEANUP(memory_free) char *dump = string_format("%s/" DUMP, layout->unpacked);
    CLEANUP(memory_free) char *memory = string_format("%s/" MEMORY_FOLDER, layout->unpacked);
    const char *to = settings->production_dir ? settings->production_dir : layout->production;
    /* The cluster comes last, since a fleet starts once that is there. */
    bool has_main_memory = main_memory_is_in(memory);
    if (has_main_memory && main_memory_install(memory, to, accounts.worker, fault) < 0)
        return fault_code(fault);
    int added_key = restore_secrets_key(layout, fault);
    int r = added_key < 0 ? added_key
                          : postgres_create(layout, settings, accounts.daemons, dump, fault);
    if (r < 0 && added_key > 0)
        secrets_key_remove(layout->data);
    if (r < 0 && has_main_memory)
        main_memory_remove(to);
    return r;
}

int backup_restore(const layout_t *layout, const settings_t *settings, accounts_t accounts,
                   const char *path, fault_t *fault)
{
    int r;
    if (!is_backup(path))
        r = postgres_create(layout, settings, accounts.daemons, path, fault);
    else if (mkdir(layout->unpacked, 0700) < 0)
        r = fault_errno(fault, "cannot create %s", layout->unpacked);
    else if (run_tar((char *[]){NULL, "--extract", "--no-same-owner", "--no-same-permissions",
                                "--no-unquote", "--file", (char *)path, "--directory",
                                layout->unpacked, MEMORY_FOLDER, DUMP,
                                has_secrets_key(path) ? SECRETS_KEY_FILE : NULL, NULL},
                     fault) < 0)
        r = fault_set(fault, -EINVAL, "%s", fault->message);
    else
        r = restore_unpacked(layout, settings, accounts, fault);
    file_remove_all(layout->unpacked);
    return r < 0 ? fault_wrap(fault, "cannot restore %s", path) : 0;
}
