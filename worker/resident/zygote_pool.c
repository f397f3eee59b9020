#include "worker/resident/zygote_pool.h"

#include <czmq.h>
#include <pthread.h>

#include "worker/grants/runtimes.h"

typedef struct {
    zygote_t *zygote;
    zygote_t *spare; /* The next cell, built and waiting; or NULL. */
    int64_t spare_files_mb;
} pool_entry_t;

struct zygote_pool {
    const host_t *host;
    pthread_mutex_t lock;
    zhashx_t *entries; /* by agent and runtime folder */
    pthread_mutex_t building;
    runtimes_t *runtimes;
};

static void pool_entry_destroy(pool_entry_t **self_p)
{
    zygote_destroy(&(*self_p)->spare);
    zygote_destroy(&(*self_p)->zygote);
    memory_free(self_p);
}

zygote_pool_t *zygote_pool_new(const host_t *host)
{
    zygote_pool_t *self = memory_new(1, sizeof(*self));
    *self = (zygote_pool_t){host, PTHREAD_MUTEX_INITIALIZER, zhashx_new(),
                            PTHREAD_MUTEX_INITIALIZER, runtimes_new(host)};
    zhashx_set_destructor(self->entries, (zhashx_destructor_fn *)pool_entry_destroy);
    return self;
}

void zygote_pool_destroy(zygote_pool_t **self_p)
{
    if (!*self_p)
        return;
    zhashx_destroy(&(*self_p)->entries);
    runtimes_destroy(&(*self_p)->runtimes);
    memory_free(self_p);
}

const char *zygote_pool_agent(bytes_t kind)
{
    return bytes_is(kind, "box") ? "reflex_cell.resident.box" : "reflex_cell.resident.service";
}

static int find_runtime(zygote_pool_t *self, bytes_t requires, int stop_fd, char **ret_folder,
                        fault_t *fault)
{
    if (requires.size == 0)
        return 0;
    CLEANUP(memory_free) char *lines = bytes_string(requires);
    const runtime_t *runtime;
    pthread_mutex_lock(&self->building);
    int r = runtimes_find(self->runtimes, lines, stop_fd, &runtime, fault);
    if (r == 0 && runtime->folder)
        *ret_folder = string_format("%s", runtime->folder);
    pthread_mutex_unlock(&self->building);
    return r < 0 ? fault->code = -EINVAL : 0;
}

/* A zygote is replaced only once it is dead, since its cells end with it. */
static int take_cell(pool_entry_t *self, const host_t *host, profile_t profile, int64_t files_mb,
                     zygote_t **ret_zygote, fault_t *fault)
{
    if (self->spare && self->spare_files_mb == files_mb && !zygote_has_ended(self->spare)) {
        *ret_zygote = self->spare;
        self->spare = NULL;
        return 0;
    }
    zygote_destroy(&self->spare);
    int r = self->zygote ? zygote_split(self->zygote, host, files_mb, ret_zygote, fault) : -EPIPE;
    if (r != -EPIPE)
        return r;
    zygote_destroy(&self->zygote);
    return zygote_new(host, profile, &self->zygote, fault) < 0
               ? fault_code(fault)
               : zygote_split(self->zygote, host, files_mb, ret_zygote, fault);
}

static int split(zygote_pool_t *self, profile_t profile, int64_t files_mb, zygote_t **ret_zygote,
                 fault_t *fault)
{
    CLEANUP(memory_free)
    char *key = string_format("%s %s", profile.modules,
                              profile.runtime_folder ? profile.runtime_folder : "");
    pthread_mutex_lock(&self->lock);
    pool_entry_t *entry = zhashx_lookup(self->entries, key);
    if (!entry)
        zhashx_insert(self->entries, key, entry = memory_new(1, sizeof(*entry)));
    int r = take_cell(entry, self->host, profile, files_mb, ret_zygote, fault);
    entry->spare_files_mb = files_mb;
    pthread_mutex_unlock(&self->lock);
    return r;
}

void zygote_pool_build_spares(zygote_pool_t *self)
{
    pthread_mutex_lock(&self->lock);
    for (pool_entry_t *each = zhashx_first(self->entries); each; each = zhashx_next(self->entries))
        if (each->zygote && !each->spare)
            zygote_split(each->zygote, self->host, each->spare_files_mb, &each->spare,
                         &(fault_t){0});
    pthread_mutex_unlock(&self->lock);
}

int zygote_pool_open(zygote_pool_t *self, wire_t *start, int stop_fd, zygote_t **ret_zygote,
                     cell_t *cell, fault_t *fault)
{
    const settings_t *settings = self->host->settings;
    bool is_box = bytes_is(wire_bytes(start, "kind"), "box");
    int64_t memory_mb = wire_int(start, "memory_mb");
    CLEANUP(memory_free) char *runtime = NULL;
    if (find_runtime(self, wire_bytes(start, "requires"), stop_fd, &runtime, fault) < 0)
        return fault_wrap(fault, "the template's packages");
    profile_t profile = {zygote_pool_agent(wire_bytes(start, "kind")),
                         is_box ? NETWORK_LOOPBACK : NETWORK_NONE,
                         .runtime_folder = runtime,
                         .toolchains = is_box,
                         .processes_max = settings->resident_processes_max,
                         .splits = true};
    if (split(self, profile, is_box ? memory_mb / 2 : settings->files_mb, ret_zygote, fault) < 0 ||
        cell_open(*ret_zygote, cell, fault) < 0 || cell_start(cell, 0, memory_mb * MIB, fault) < 0)
        return fault->code = -EOWNERDEAD;
    return 0;
}
