#include "worker/grants/runtimes.h"

#include <czmq.h>
#include <poll.h>
#include <sodium.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/spawn.h"

#define BUILD_MS_MAX ((int64_t)600 * 1000)
/* A failure is remembered this long, so that a batch does not start pip for each of its runs. A new
 * wheel in the folder ends that sooner. */
#define REMEMBER_FAILURE_MS 10000
#define KNOWN_MAX 1024
#define FINGERPRINT_DIGITS 16

extern const embedded_t runtime_builder[];

typedef struct {
    runtime_t runtime;
    char *failure; /* or NULL */
    int64_t forget_at_ms;
    struct timespec wheels_changed;
} known_t;

struct runtimes {
    const offers_t *offers;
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
    *self = (runtimes_t){&host->offers, zhashx_new(), zhashx_new()};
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

static int read_until_end(int fd, int stop_fd, buffer_t *out, fault_t *fault)
{
    for (int64_t until_ms = clock_ms() + BUILD_MS_MAX;;) {
        struct pollfd fds[] = {{fd, POLLIN}, {stop_fd, POLLIN}};
        if (poll(fds, ARRAY_LEN(fds), (int)MAX(until_ms - clock_ms(), 0)) == 0 || fds[1].revents)
            return fault_set(fault, -EINTR, "its packages were not installed within ten minutes");
        ssize_t size = read(fd, buffer_reserve(out, KIB), KIB);
        buffer_resize(out, out->size + MAX(size, 0));
        if (size <= 0)
            return 0;
    }
}

static int run_builder(const offers_t *offers, const char *requirements, int stop_fd, buffer_t *out,
                       fault_t *fault)
{
    /* The source is passed in the environment, since an index's URL may hold a password. */
    const char *source = offers->index ? offers->index : offers->wheels;
    CLEANUP(memory_free) char *wheels = string_format("WHEELS=%s", source ? source : "");
    CLEANUP(memory_free)
    char *folder = string_format("RUNTIMES=%s", offers->runtimes ? offers->runtimes : "");
    char *arguments[] = {PYTHON_PATH,          "-I", "-c", (char *)runtime_builder[0].text,
                         (char *)requirements, NULL};
    char *environment[] = {"LANG=C.UTF-8", "PATH=/usr/bin:/bin", wheels, folder, NULL};

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot make a pipe");
    CLEANUP(fd_close) int output_fd = ends[0];
    CLEANUP(fd_close) int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    CLEANUP(spawn_end) pid_t builder = 0;
    int r =
        spawn(PYTHON_PATH, arguments, environment, (int[]){null_fd, ends[1], ends[1]}, &builder);
    fd_close(&ends[1]);
    if (r < 0)
        return fault_set(fault, r, "cannot start %s: %s", PYTHON_PATH, strerror(-r));
    return read_until_end(output_fd, stop_fd, out, fault);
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
    struct timespec changed = wheels_changed(self->offers);
    return clock_ms() < known->forget_at_ms && changed.tv_sec == known->wheels_changed.tv_sec &&
           changed.tv_nsec == known->wheels_changed.tv_nsec;
}

/* The builder says "ok", the folder and the versions, a line each; or else what went wrong. */
static int learn(runtimes_t *self, const char *requirements, int stop_fd, fault_t *fault)
{
    struct timespec changed = wheels_changed(self->offers);
    CLEANUP(buffer_free) buffer_t said = {0};
    if (run_builder(self->offers, requirements, stop_fd, &said, fault) < 0)
        return fault_code(fault);
    buffer_trim_newlines(&said);

    known_t *known = memory_new(1, sizeof(*known));
    *known = (known_t){.forget_at_ms = clock_ms() + REMEMBER_FAILURE_MS, .wheels_changed = changed};
    bytes_t rest = buffer_bytes(&said), word, folder;
    if (bytes_split(&rest, '\n', &word) && bytes_is(word, "ok") &&
        bytes_split(&rest, '\n', &folder))
        known->runtime = (runtime_t){folder.size ? bytes_string(folder) : NULL, bytes_string(rest)};
    else
        known->failure = bytes_string(buffer_bytes(&said));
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
