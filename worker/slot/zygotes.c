#include "worker/slot/zygotes.h"

#include <czmq.h>

#include "base/log.h"

#define ZYGOTES_MAX 10
#define IDLE_MS_MAX 120000
#define KEPT_WARM_MS ((int64_t)3600 * 1000)
/* A zygote costs about as much to start as five runs that do their own imports. */
#define MISSES_TO_START 3
/* Programs import these light modules in every mixture. One zygote holds them all, and a mixture
 * gets a smaller zygote only if it keeps coming. */
#define COMMON_MODULES \
    "bisect collections copy dataclasses datetime decimal enum fractions functools hashlib heapq " \
    "json random re string typing"
#define MISSES_TO_LEAVE_COMMON 200
#define MISSED_SETS_MAX 1024
#define PLAIN 0

typedef struct {
    zygote_t *zygote; /* NULL marks a free entry. */
    char *modules;
    char *grants; /* The rest of its profile, as grants_of() writes it. */
    int64_t used_ms;
    int64_t kept_until_ms;
} kept_zygote_t;

struct zygotes {
    const host_t *host;
    kept_zygote_t entries[ZYGOTES_MAX];
    zhashx_t *misses; /* how often each set of imports has found no zygote (int) */
};

static void clear(kept_zygote_t *entry)
{
    zygote_destroy(&entry->zygote);
    memory_free(&entry->modules);
    memory_free(&entry->grants);
    entry->used_ms = entry->kept_until_ms = 0;
}

zygotes_t *zygotes_new(const host_t *host)
{
    zygotes_t *self = memory_new(1, sizeof(*self));
    self->host = host;
    self->misses = zhashx_new();
    zhashx_set_destructor(self->misses, (zhashx_destructor_fn *)memory_free);
    return self;
}

void zygotes_destroy(zygotes_t **self_p)
{
    if (!*self_p)
        return;
    for (size_t i = 0; i < ZYGOTES_MAX; i++)
        clear(&(*self_p)->entries[i]);
    zhashx_destroy(&(*self_p)->misses);
    memory_free(self_p);
}

/* Returns a key for all of a profile but its modules. The key is empty if nothing is granted. */
static char *grants_of(profile_t profile)
{
    if (!profile.network && !profile.main_memory && !profile.runtime_folder && !profile.binaries &&
        !profile.toolchains)
        return string_format("%s", "");
    return string_format("%d %d %d %d %" PRId64 " %" PRId64 "\n%s\n%s", profile.network,
                         profile.main_memory, profile.toolchains, profile.on_disk, profile.files_mb,
                         profile.processes_max,
                         profile.runtime_folder ? profile.runtime_folder : "",
                         profile.binaries ? profile.binaries : "");
}

static int fill(zygotes_t *self, kept_zygote_t *entry, profile_t profile, fault_t *fault)
{
    clear(entry);
    int r = zygote_new(self->host, profile, &entry->zygote, fault);
    entry->modules = r < 0 ? NULL : string_format("%s", profile.modules);
    entry->grants = grants_of(profile);
    return r;
}

void zygotes_maintain(zygotes_t *self)
{
    fault_t unused; /* The next job meets the same failure, and reports it. */
    if (!self->entries[PLAIN].zygote)
        fill(self, &self->entries[PLAIN], (profile_t){""}, &unused);
    for (size_t i = PLAIN + 1; i < ZYGOTES_MAX; i++)
        if (clock_ms() - self->entries[i].used_ms > IDLE_MS_MAX &&
            clock_ms() > self->entries[i].kept_until_ms)
            clear(&self->entries[i]);
}

void zygotes_discard(zygotes_t *self, zygote_t *zygote)
{
    for (size_t i = 0; i < ZYGOTES_MAX; i++)
        if (self->entries[i].zygote == zygote)
            clear(&self->entries[i]);
}

static bool holds(const kept_zygote_t *entry, profile_t profile)
{
    CLEANUP(memory_free) char *grants = grants_of(profile);
    return string_is(entry->grants, grants) && string_is(entry->modules, profile.modules);
}

/* Returns the entry of this profile's zygote, or else the least recently used entry. */
static kept_zygote_t *place_for(zygotes_t *self, profile_t profile)
{
    CLEANUP(memory_free) char *grants = grants_of(profile);
    if (!profile.modules[0] && !grants[0])
        return &self->entries[PLAIN];
    kept_zygote_t *oldest = &self->entries[PLAIN + 1];
    for (kept_zygote_t *entry = oldest; entry < self->entries + ZYGOTES_MAX; entry++) {
        if (holds(entry, profile))
            return entry;
        if (entry->used_ms < oldest->used_ms)
            oldest = entry;
    }
    return oldest;
}

void zygotes_keep_warm(zygotes_t *self, profile_t profile)
{
    /* The job that needs the zygote meets the same failure, and reports it. */
    fault_t unused;
    kept_zygote_t *entry = place_for(self, profile);
    if (holds(entry, profile) || fill(self, entry, profile, &unused) == 0) {
        entry->used_ms = clock_ms();
        entry->kept_until_ms = entry->used_ms + KEPT_WARM_MS;
    }
}

int zygotes_open(zygotes_t *self, profile_t profile, cell_t *cell, fault_t *fault)
{
    kept_zygote_t *entry = place_for(self, profile);
    int r = holds(entry, profile) ? 0 : fill(self, entry, profile, fault);
    if (r == 0)
        r = cell_open(entry->zygote, cell, fault);
    entry->used_ms = clock_ms();
    if (r < 0) {
        cell_close(cell);
        clear(entry);
    }
    return r;
}

static bool has_all(const char *held, const char *wanted)
{
    for (bytes_t rest = bytes_of(wanted), word; bytes_split(&rest, ' ', &word);)
        if (!bytes_has_word(bytes_of(held), word))
            return false;
    return true;
}

/* Returns whether this zygote suits a run with these imports. A zygote with NumPy suits only runs
 * that use it, since NumPy doubles a run's time and memory. */
static bool covers(const kept_zygote_t *entry, const char *modules, const char *grants)
{
    return entry->zygote && has_all(entry->modules, modules) && string_is(entry->grants, grants) &&
           (!strstr(entry->modules, "numpy") || strstr(modules, "numpy"));
}

static profile_t with_modules(profile_t profile, const char *modules)
{
    profile.modules = modules;
    return profile;
}

static int *count_miss(zygotes_t *self, const char *modules)
{
    int *count = zhashx_lookup(self->misses, modules);
    if (!count) {
        if (zhashx_size(self->misses) >= MISSED_SETS_MAX)
            zhashx_purge(self->misses);
        count = memory_new(1, sizeof(*count));
        zhashx_insert(self->misses, modules, count);
    }
    ++*count;
    return count;
}

int zygotes_open_for_imports(zygotes_t *self, profile_t profile, cell_t *cell, fault_t *fault)
{
    const char *modules = profile.modules;
    if (!modules[0])
        return zygotes_open(self, profile, cell, fault);

    /* The smallest zygote that suits is best, since a fork pays for every module. */
    const char *best = NULL;
    CLEANUP(memory_free) char *grants = grants_of(profile);
    for (const kept_zygote_t *entry = self->entries; entry < self->entries + ZYGOTES_MAX; entry++)
        if (covers(entry, modules, grants) && (!best || strlen(entry->modules) < strlen(best)))
            best = entry->modules;
    if (best && !string_is(best, COMMON_MODULES))
        return zygotes_open(self, with_modules(profile, best), cell, fault);

    if (!best && has_all(COMMON_MODULES, modules))
        profile.modules = COMMON_MODULES;
    int *misses = count_miss(self, profile.modules);
    if (*misses >= (best ? MISSES_TO_LEAVE_COMMON : MISSES_TO_START)) {
        *misses = 0;
        if (zygotes_open(self, profile, cell, fault) == 0)
            return 0;
        log_warning("preload_failed", "%s: %s", profile.modules, fault->message);
        *misses = INT_MIN;
    }
    return zygotes_open(self, with_modules(profile, best ? COMMON_MODULES : ""), cell, fault);
}
