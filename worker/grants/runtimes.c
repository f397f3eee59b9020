#include "worker/grants/runtimes.h"

#include <czmq.h>
#include <poll.h>
#include <sodium.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/text.h"
#include "worker/grants/runtime_cell.h"
#include "worker/grants/system_python.h"

/* A failure is remembered this long, so that a batch does not start pip for each of its runs. A new
 * wheel in the folder ends that sooner. */
#define REMEMBER_FAILURE_MS 10000
#define KNOWN_MAX 1024
#define FINGERPRINT_DIGITS 16
#define FOLDER_DIGITS 32
#define LOCK_PAUSE_MS 20
#define QUOTED_BYTES_MAX 300

typedef struct {
    runtime_t runtime;
    char *failure; /* or NULL */
    int64_t forget_at_ms;
    struct timespec wheels_changed;
} known_t;

struct runtimes {
    const host_t *host;
    zhashx_t *known;        /* known_t, by requirements */
    zhashx_t *fingerprints; /* by path, inode and time of change */
};

static void known_destroy(void **self_p)
{
    known_t *self = *self_p;
    free(self->runtime.folder);
    free(self->runtime.versions);
    free(self->failure);
    memory_free(self_p);
}

runtimes_t *runtimes_new(const host_t *host)
{
    runtimes_t *self = memory_new(1, sizeof(*self));
    *self = (runtimes_t){host, zhashx_new(), zhashx_new()};
    zhashx_set_destructor(self->known, known_destroy);
    zhashx_set_destructor(self->fingerprints, (zhashx_destructor_fn *)memory_free);
    return self;
}

void runtimes_destroy(runtimes_t **self_p)
{
    if (!*self_p)
        return;
    zhashx_destroy(&(*self_p)->known);
    zhashx_destroy(&(*self_p)->fingerprints);
    memory_free(self_p);
}

/* Returns the path for these requirements, which `separator` divides. Its name is a hash of them
 * and of Python's version, written as Python would write the pair. */
static char *folder_for(const char *home, bytes_t python, const char *requirements, char separator)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "(%.*s, [", BYTES_FORMAT(python));
    for (bytes_t rest = bytes_of(requirements), each; bytes_split(&rest, separator, &each);)
        buffer_format(&text, "'%.*s'%s", BYTES_FORMAT(each), rest.size ? ", " : "");
    buffer_format(&text, "])");
    unsigned char hash[crypto_hash_sha256_BYTES];
    char digits[FOLDER_DIGITS + 1];
    crypto_hash_sha256(hash, (const unsigned char *)text.data, text.size);
    return string_format("%s/%s", home,
                         sodium_bin2hex(digits, sizeof(digits), hash, FOLDER_DIGITS / 2));
}

/* Returns a descriptor that keeps other slots and workers from building the folder. */
static int lock_folder(const char *folder, int stop_fd, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s.lock", folder);
    CLEANUP(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return fault_errno(fault, "cannot lock %s", path);
        if (poll(&(struct pollfd){stop_fd, POLLIN}, 1, LOCK_PAUSE_MS) > 0)
            return fault_set(fault, -EINTR, "it was stopped");
    }
    return fd_take(&fd);
}

/* Has a cell build the folder, or check it if it exists. `folder` is NULL if the worker has no
 * place for runtimes. */
static int provide(const host_t *host, const char *requirements, const char *folder, int stop_fd,
                   runtime_t *ret_runtime, fault_t *fault)
{
    bool is_missing = folder && access(folder, F_OK) < 0;
    CLEANUP(fd_close) int lock_fd = is_missing ? lock_folder(folder, stop_fd, fault) : -1;
    if (is_missing && lock_fd < 0)
        return fault_code(fault);
    CLEANUP(memory_free) char *built = folder ? realpath(folder, NULL) : NULL;
    CLEANUP(memory_free) char *draft = folder && !built ? string_format("%s.new", folder) : NULL;
    if (draft)
        file_remove_all(draft);
    CLEANUP(memory_free) char *versions = NULL;
    int r = runtime_cell_run(host, &(runtime_order_t){requirements, built, draft, stop_fd},
                             &versions, fault);
    if (r == 0 && draft && access(draft, F_OK) == 0) {
        unlink(folder); /* It may be a link whose folder has been removed. */
        if (rename(draft, folder) < 0)
            r = fault_errno(fault, "cannot make %s", folder);
        built = string_format("%s", folder);
    }
    if (r < 0) {
        if (draft)
            file_remove_all(draft);
        return r;
    }
    *ret_runtime = (runtime_t){built, versions};
    built = versions = NULL;
    return 0;
}

static int find_or_build(const host_t *host, const char *requirements, int stop_fd,
                         runtime_t *ret_runtime, fault_t *fault)
{
    const char *home = host->offers.runtimes;
    CLEANUP(buffer_free) buffer_t python = {0};
    if (home && system_python_run("import sys; print(repr(sys.version), end='')", BYTES_NONE,
                                  &python, fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free)
    char *folder = home ? folder_for(home, buffer_bytes(&python), requirements, '\n') : NULL;
    if (provide(host, requirements, folder, stop_fd, ret_runtime, fault) < 0)
        return fault_code(fault);
    if (!ret_runtime->folder)
        return 0;
    /* A verified version asks for these very versions, which then need no wheel a second time. */
    CLEANUP(memory_free)
    char *link = folder_for(home, buffer_bytes(&python), ret_runtime->versions, ' ');
    if (symlink(strrchr(ret_runtime->folder, '/') + 1, link) < 0 && errno != EEXIST)
        return fault_errno(fault, "cannot make %s", link);
    return 0;
}

static struct timespec wheels_changed(const offers_t *offers)
{
    struct stat status;
    return offers->wheels && stat(offers->wheels, &status) == 0 ? status.st_mtim
                                                                : (struct timespec){0};
}

static bool still_holds(const runtimes_t *self, const known_t *known)
{
    if (!known->failure)
        return !known->runtime.folder || access(known->runtime.folder, F_OK) == 0;
    struct timespec changed = wheels_changed(&self->host->offers);
    return clock_ms() < known->forget_at_ms && changed.tv_sec == known->wheels_changed.tv_sec &&
           changed.tv_nsec == known->wheels_changed.tv_nsec;
}

static int learn(runtimes_t *self, const char *requirements, int stop_fd, fault_t *fault)
{
    known_t *known = memory_new(1, sizeof(*known));
    known->wheels_changed = wheels_changed(&self->host->offers);
    int r = find_or_build(self->host, requirements, stop_fd, &known->runtime, fault);
    if (r == -EINTR) {
        known_destroy((void **)&known);
        return r;
    }
    if (r < 0) {
        CLEANUP(buffer_free) buffer_t listed = {0};
        for (bytes_t rest = bytes_of(requirements), each; bytes_split(&rest, '\n', &each);)
            buffer_join(&listed, ", ", each);
        known->failure = string_format(
            "no worker can provide %.*s: %s",
            BYTES_FORMAT(text_head(buffer_bytes(&listed), QUOTED_BYTES_MAX)), fault->message);
        known->forget_at_ms = clock_ms() + REMEMBER_FAILURE_MS;
    }
    if (zhashx_size(self->known) >= KNOWN_MAX)
        zhashx_purge(self->known);
    zhashx_update(self->known, requirements, known);
    return 0;
}

int runtimes_find(runtimes_t *self, const char *requirements, int stop_fd,
                  const runtime_t **ret_runtime, fault_t *fault)
{
    const known_t *known = zhashx_lookup(self->known, requirements);
    if ((!known || !still_holds(self, known)) && learn(self, requirements, stop_fd, fault) < 0)
        return fault_code(fault);
    known = zhashx_lookup(self->known, requirements);
    if (known->failure)
        return fault_set(fault, -ENOTSUP, "%s", known->failure);
    *ret_runtime = &known->runtime;
    return 0;
}

const char *runtimes_fingerprint(runtimes_t *self, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    CLEANUP(memory_free)
    char *key =
        string_format("%s %ju %jd", path, (uintmax_t)status.st_ino, (intmax_t)status.st_ctime);
    if (!zhashx_lookup(self->fingerprints, key)) {
        crypto_hash_sha256_state state;
        unsigned char block[16 * KIB], hash[crypto_hash_sha256_BYTES];
        CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
        crypto_hash_sha256_init(&state);
        for (ssize_t size; fd >= 0 && (size = read(fd, block, sizeof(block))) > 0;)
            crypto_hash_sha256_update(&state, block, size);
        crypto_hash_sha256_final(&state, hash);
        zhashx_insert(self->fingerprints, key,
                      sodium_bin2hex(memory_new(FINGERPRINT_DIGITS + 1, 1), FINGERPRINT_DIGITS + 1,
                                     hash, FINGERPRINT_DIGITS / 2));
    }
    return zhashx_lookup(self->fingerprints, key);
}
