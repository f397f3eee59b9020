#include "worker/offers.h"

#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/labels.h"
#include "base/vocabulary.h"
#include "proto/bounds.h"
#include "worker/grants/proxy/host_list.h"

/* A folder under /root is closed to the worker's user. So a worker that starts as root makes a
 * mount namespace of its own, and binds each folder beneath this one, which it has no other use
 * for. */
#define STAGE "/dev/shm"
#define PROGRAMS_PATH "/usr/local/bin:/usr/bin:/bin"
#define HANDOVER_MS_MAX 10000
#define HANDOVER_PAUSE_MS 20

typedef struct {
    const char *setting, *given;
    bool is_ours; /* The worker makes the folder if it is missing. */
    char **path;
    int fd;
} offered_folder_t;

static int find_folder(offered_folder_t *folder, account_t owner, fault_t *fault)
{
    if (!folder->given)
        return 0;
    if (folder->is_ours && file_make_parents(AT_FDCWD, folder->given, fault) == 0 &&
        mkdir(folder->given, 0700) == 0 && chown(folder->given, owner.uid, owner.gid) < 0)
        return fault_errno(fault, "cannot hand %s to the worker's user", folder->given);
    *folder->path = realpath(folder->given, NULL);
    folder->fd = open(folder->given, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!*folder->path || folder->fd < 0)
        return fault_errno(fault, "cannot use the folder %s (%s)", folder->given, folder->setting);
    return 0;
}

static int stage_folder(const offered_folder_t *folder, fault_t *fault)
{
    if (!folder->given)
        return 0;
    CLEANUP(memory_free) char *source = string_format("/proc/self/fd/%d", folder->fd);
    free(*folder->path);
    *folder->path = string_format(STAGE "/%s", folder->setting);
    if (mkdir(*folder->path, 0700) < 0 || mount(source, *folder->path, NULL, MS_BIND, NULL) < 0)
        return fault_errno(fault, "cannot bind %s for the worker's user", folder->given);
    return 0;
}

int offers_take_folders(offers_t *self, const settings_t *settings, account_t owner, fault_t *fault)
{
    if (indexes_new(settings, &self->indexes, fault) < 0)
        return fault_code(fault);
    self->index = settings->wheels && strstr(settings->wheels, "://") ? settings->wheels : NULL;
    offered_folder_t folders[] = {
        {"REFLEX_PRODUCTION_DIR", settings->production_dir, true, &self->production, -1},
        {"REFLEX_RUNTIME_DIR", settings->runtime_dir, true, &self->runtimes, -1},
        {"REFLEX_WORK_DIR", settings->work_dir, true, &self->work, -1},
        {"REFLEX_WHEELS", self->index ? NULL : settings->wheels, false, &self->wheels, -1},
    };
    /* Where root may not mount, the folders have to be within the user's reach as they are. */
    bool stages = geteuid() == 0 && unshare(CLONE_NEWNS) == 0 &&
                  mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
    int r = 0;
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(folders); i++)
        r = find_folder(&folders[i], owner, fault);
    stages = stages && r == 0 && mount("offers", STAGE, "tmpfs", 0, "size=4k,mode=755") == 0;
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        if (r == 0 && stages)
            r = stage_folder(&folders[i], fault);
        fd_close(&folders[i].fd);
    }
    return r;
}

static int check_folder(const char *path, int mode, const char *given, fault_t *fault)
{
    if (path && access(path, mode) < 0)
        return fault_errno(fault, "the worker's user (%u) cannot use the folder %s", geteuid(),
                           given);
    return 0;
}

/* Locks the main memory's folder, which only one worker may use at a time. */
static int hold_production(offers_t *self, const settings_t *settings, fault_t *fault)
{
    self->production_lock_fd = open(self->production, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* The worker before this one may still be on its way out. */
    for (int64_t until_ms = clock_ms() + HANDOVER_MS_MAX;
         flock(self->production_lock_fd, LOCK_EX | LOCK_NB) < 0; poll(NULL, 0, HANDOVER_PAUSE_MS))
        if (clock_ms() >= until_ms)
            return fault_set(fault, -EEXIST, "another worker holds %s (REFLEX_PRODUCTION_DIR)",
                             settings->production_dir);
    buffer_join(&self->list, " ", bytes_of(NEED_MEMORY));
    return 0;
}

/* `word` is a name or an absolute path. The caller frees what this returns. */
static char *find_program(bytes_t word)
{
    bool is_path = word.data[0] == '/';
    for (bytes_t rest = bytes_of(PROGRAMS_PATH), folder; bytes_split(&rest, ':', &folder);) {
        char *path = is_path ? bytes_string(word)
                             : string_format("%.*s/%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(word));
        struct stat status;
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        free(path);
    }
    return NULL;
}

static int add_binary(offers_t *self, const char *word, fault_t *fault)
{
    char *path = find_program(bytes_of(word));
    if (!path)
        return fault_set(fault, -ENOENT,
                         "REFLEX_BINARIES names '%s', which is no program in " PROGRAMS_PATH
                         " that the worker's user can start; install it, or give its whole path",
                         word);
    self->binaries = memory_grow(self->binaries, self->binary_count, sizeof(char *));
    self->binaries[self->binary_count++] = path;
    const char *name = strrchr(path, '/') + 1;
    if (self->binary_count > OFFERS_MAX - LABELS_MAX - 4 ||
        strlen(NEED_BINARY) + strlen(name) > NAME_BYTES_MAX)
        return fault_set(fault, -E2BIG, "REFLEX_BINARIES has too many names, or too long a one");
    buffer_join(&self->list, " ", bytes_of(NEED_BINARY));
    buffer_add(&self->list, bytes_of(name));
    return 0;
}

static int add_toolchains(offers_t *self, const settings_t *settings, fault_t *fault)
{
    buffer_add(&self->toolchains, bytes_of("/usr"));
    CLEANUP(memory_free) char *words = bytes_string(bytes_of(settings->toolchains));
    for (char *rest = words, *folder; (folder = strtok_r(rest, ",:", &rest));) {
        /* A cell has a /tmp of its own, which would hide it. */
        if (folder[0] != '/' || !folder[1] || strncmp(folder, "/tmp/", strlen("/tmp/")) == 0)
            return fault_set(fault, -EINVAL,
                             "REFLEX_TOOLCHAINS names '%s'; give the whole path of a folder that "
                             "is not in /tmp, such as /opt/go",
                             folder);
        if (check_folder(folder, R_OK | X_OK, folder, fault) < 0)
            return fault_wrap(fault, "REFLEX_TOOLCHAINS");
        buffer_join(&self->toolchains, ":", bytes_of(folder));
    }
    return 0;
}

int offers_check(offers_t *self, const settings_t *settings, fault_t *fault)
{
    if (check_folder(self->production, W_OK | X_OK, settings->production_dir, fault) < 0 ||
        check_folder(self->runtimes, W_OK | X_OK, settings->runtime_dir, fault) < 0 ||
        check_folder(self->wheels, R_OK | X_OK, settings->wheels, fault) < 0 ||
        add_toolchains(self, settings, fault) < 0 ||
        (self->production && hold_production(self, settings, fault) < 0))
        return fault_code(fault);

    if (settings->labels && labels_add(&self->list, bytes_of(settings->labels), fault) < 0)
        return fault_wrap(fault, "REFLEX_LABELS");

    if (networks_parse(&self->private_networks, settings->private_networks, fault) < 0)
        return fault_wrap(fault, "REFLEX_PRIVATE_NETWORKS");
    if (host_list_add(&self->private_hosts, bytes_of(settings->private_hosts), fault) < 0)
        return fault_wrap(fault, "REFLEX_PRIVATE_HOSTS");
    if (self->private_hosts.data && strchr(self->private_hosts.data, '*'))
        return fault_set(fault, -EINVAL,
                         "REFLEX_PRIVATE_HOSTS takes no wildcard; name each host, or list their "
                         "addresses in REFLEX_PRIVATE_NETWORKS");
    buffer_join(&self->list, " ", bytes_of(NEED_HOSTS));
    if (settings->llm_url)
        buffer_join(&self->list, " ", bytes_of(NEED_MODEL));

    CLEANUP(memory_free) char *words = bytes_string(bytes_of(settings->binaries));
    for (char *rest = words, *word; (word = strtok_r(rest, ", :", &rest));)
        if (add_binary(self, word, fault) < 0)
            return fault_code(fault);
    return 0;
}

int offers_add_network(offers_t *self, fault_t *fault)
{
    CLEANUP(memory_free) char *passt = find_program(bytes_of("passt"));
    if (!passt)
        return fault_set(fault, -ENOENT, "it needs passt; install Debian's passt");
    buffer_join(&self->list, " ", bytes_of(NEED_NETWORK));
    return 0;
}

void offers_free(offers_t *self)
{
    if (self->production_lock_fd > 0)
        fd_close(&self->production_lock_fd);
    for (size_t i = 0; i < self->binary_count; i++)
        free(self->binaries[i]);
    free(self->binaries);
    free(self->production);
    free(self->runtimes);
    free(self->work);
    free(self->wheels);
    indexes_destroy(&self->indexes);
    networks_free(&self->private_networks);
    buffer_free(&self->private_hosts);
    buffer_free(&self->toolchains);
    buffer_free(&self->list);
}

const char *offers_binary(const offers_t *self, bytes_t name)
{
    for (size_t i = 0; i < self->binary_count; i++)
        if (bytes_is(name, strrchr(self->binaries[i], '/') + 1))
            return self->binaries[i];
    return NULL;
}
