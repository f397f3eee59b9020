#include "worker/disk/disk_cache.h"

#include <czmq.h>
#include <poll.h>
#include <sodium.h>

#include "base/file.h"

/* This file is written last, so a folder without it is an abandoned draft. It holds a record_t, and
 * its time is that of the entry's last use. */
#define RECORD_FILE "record"
/* This bounds the memory, and the time of a search. */
#define ENTRIES_MAX 4096
#define NOTE_BYTES_MAX (64 * MIB)
#define LOOK_FOR_STOP_MS 50

typedef enum {
    ENTRY_DRAFT,
    ENTRY_PUBLISHED,
    ENTRY_REPLACED, /* It stays only until its last holder releases it. */
} entry_state_t;

typedef struct {
    disk_key_t key;
    bool is_base;
    int64_t bytes; /* 0 for a draft */
} record_t;

struct disk_entry {
    disk_cache_t *cache;
    uint64_t id;
    record_t record;
    entry_state_t state;
    int holders;
    struct timespec used; /* This orders the entries that are found at the start. */
    void *handle;         /* its place in the cache's list */
};

struct disk_cache {
    work_folder_t *folder;
    int64_t bytes_max, bytes;
    pthread_mutex_t lock;
    pthread_cond_t draft_ended;
    zlistx_t *entries; /* disk_entry_t, from the least recently used on */
    int active_holds;  /* The holds of all threads that are not waiting in this module. */
};

/* The thread that takes an entry also releases it. */
static _Thread_local int own_holds;

static disk_entry_t *hold(disk_entry_t *entry)
{
    entry->holders++;
    entry->cache->active_holds++;
    own_holds++;
    return entry;
}

disk_key_t disk_key_of(const bytes_t *parts, size_t count)
{
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    for (const bytes_t *part = parts; part < parts + count; part++) {
        crypto_hash_sha256_update(&state, (const unsigned char *)&part->size, sizeof(part->size));
        if (part->size > 0)
            crypto_hash_sha256_update(&state, (const unsigned char *)part->data, part->size);
    }
    unsigned char hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_final(&state, hash);
    disk_key_t key;
    sodium_bin2hex(key.text, sizeof(key.text), hash, sizeof(hash));
    return key;
}

static char *record_path(uint64_t id)
{
    return string_format(DISK_KEPT "/" DISK_ID "/" RECORD_FILE, id);
}

static disk_entry_t *add(disk_cache_t *self, disk_entry_t entry)
{
    disk_entry_t *added = memory_new(1, sizeof(*added));
    *added = entry;
    added->cache = self;
    added->handle = zlistx_add_end(self->entries, added);
    self->bytes += entry.record.bytes;
    return added;
}

static void drop(disk_cache_t *self, disk_entry_t *entry)
{
    work_folder_discard(self->folder, DISK_KEPT, entry->id);
    self->bytes -= entry->record.bytes;
    zlistx_delete(self->entries, entry->handle);
}

static disk_entry_t *search(disk_cache_t *self, const disk_key_t *key, entry_state_t state)
{
    for (disk_entry_t *entry = zlistx_last(self->entries); entry;
         entry = zlistx_prev(self->entries))
        if (entry->state == state && string_is(entry->record.key.text, key->text))
            return entry;
    return NULL;
}

static void evict_down_to(disk_cache_t *self, int64_t bytes)
{
    for (disk_entry_t *entry = zlistx_first(self->entries), *next;
         entry && (self->bytes > bytes || zlistx_size(self->entries) > ENTRIES_MAX); entry = next) {
        next = zlistx_next(self->entries);
        if (entry->holders == 0)
            drop(self, entry);
    }
}

static int by_use(const void *first, const void *second)
{
    struct timespec a = ((const disk_entry_t *)first)->used,
                    b = ((const disk_entry_t *)second)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static bool read_entry(const disk_cache_t *self, disk_entry_t *entry)
{
    CLEANUP(memory_free) char *path = record_path(entry->id);
    CLEANUP(fd_close) int fd = openat(work_folder_fd(self->folder), path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 ||
        read(fd, &entry->record, sizeof(record_t)) != sizeof(record_t))
        return false;
    entry->used = status.st_mtim;
    return true;
}

static void load(disk_cache_t *self)
{
    CLEANUP(memory_free) struct dirent **names = NULL;
    int count = scandirat(work_folder_fd(self->folder), DISK_KEPT, &names, NULL, NULL);
    CLEANUP(memory_free) disk_entry_t *found = memory_new(MAX(count, 1), sizeof(*found));
    size_t found_count = 0;
    for (int i = 0; i < count; i++) {
        disk_entry_t entry = {.id = strtoull(names[i]->d_name, NULL, 16), .state = ENTRY_PUBLISHED};
        if (read_entry(self, &entry))
            found[found_count++] = entry;
        else
            work_folder_discard(self->folder, DISK_KEPT, entry.id);
        free(names[i]);
    }
    qsort(found, found_count, sizeof(*found), by_use);
    for (size_t i = 0; i < found_count; i++)
        add(self, found[i]);
}

disk_cache_t *disk_cache_new(work_folder_t *folder, int64_t bytes_max)
{
    disk_cache_t *self = memory_new(1, sizeof(*self));
    *self = (disk_cache_t){
        folder, bytes_max, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, zlistx_new()};
    zlistx_set_destructor(self->entries, (zlistx_destructor_fn *)memory_free);
    load(self);
    evict_down_to(self, bytes_max);
    return self;
}

void disk_cache_destroy(disk_cache_t **self_p)
{
    if (!*self_p)
        return;
    zlistx_destroy(&(*self_p)->entries);
    memory_free(self_p);
}

static void touch(disk_entry_t *entry)
{
    CLEANUP(memory_free) char *path = record_path(entry->id);
    utimensat(work_folder_fd(entry->cache->folder), path, NULL, 0);
    zlistx_move_end(entry->cache->entries, entry->handle);
}

static disk_entry_t *hold_published(disk_cache_t *self, const disk_key_t *key)
{
    disk_entry_t *entry = search(self, key, ENTRY_PUBLISHED);
    if (entry) {
        hold(entry);
        touch(entry);
    }
    return entry;
}

static int add_draft(disk_cache_t *self, disk_key_t key, disk_entry_t **ret_entry, fault_t *fault)
{
    uint64_t id = 0;
    CLEANUP(fd_close) int fd = work_folder_add(self->folder, DISK_KEPT, &id, fault);
    if (fd < 0)
        return fault_code(fault);
    if (mkdirat(fd, DISK_FILES, 0755) < 0) {
        int r = fault_set(fault, -EIO, "cannot write in REFLEX_WORK_DIR: %s", strerror(errno));
        work_folder_discard(self->folder, DISK_KEPT, id);
        return r;
    }
    *ret_entry = hold(add(self, (disk_entry_t){.id = id, .record = {key}}));
    return 0;
}

disk_entry_t *disk_cache_find(disk_cache_t *self, disk_key_t key)
{
    pthread_mutex_lock(&self->lock);
    disk_entry_t *entry = hold_published(self, &key);
    pthread_mutex_unlock(&self->lock);
    return entry;
}

disk_entry_t *disk_cache_find_id(disk_cache_t *self, uint64_t id)
{
    pthread_mutex_lock(&self->lock);
    disk_entry_t *entry = zlistx_last(self->entries);
    while (entry && (entry->id != id || entry->state != ENTRY_PUBLISHED))
        entry = zlistx_prev(self->entries);
    if (entry) {
        hold(entry);
        touch(entry);
    }
    pthread_mutex_unlock(&self->lock);
    return entry;
}

int disk_cache_draft(disk_cache_t *self, disk_key_t key, disk_entry_t **ret_entry, fault_t *fault)
{
    pthread_mutex_lock(&self->lock);
    int r = add_draft(self, key, ret_entry, fault);
    pthread_mutex_unlock(&self->lock);
    return r;
}

static int wait_a_moment(disk_cache_t *self, int stop_fd, fault_t *fault)
{
    if (poll(&(struct pollfd){stop_fd, POLLIN}, 1, 0) > 0)
        return fault_set(fault, -EINTR, "it was stopped while it waited for another slot");
    int64_t until_ms = clock_ms() + LOOK_FOR_STOP_MS;
    self->active_holds -= own_holds;
    pthread_cond_clockwait(&self->draft_ended, &self->lock, CLOCK_MONOTONIC,
                           &(struct timespec){until_ms / 1000, until_ms % 1000 * 1000000});
    self->active_holds += own_holds;
    return 0;
}

static int await_drafts(disk_cache_t *self, const disk_key_t *key, int stop_fd, fault_t *fault)
{
    while (search(self, key, ENTRY_DRAFT))
        if (wait_a_moment(self, stop_fd, fault) < 0)
            return fault_code(fault);
    return 0;
}

int disk_cache_find_or_draft(disk_cache_t *self, disk_key_t key, int stop_fd,
                             disk_entry_t **ret_entry, fault_t *fault)
{
    pthread_mutex_lock(&self->lock);
    int r = await_drafts(self, &key, stop_fd, fault);
    if (r == 0 && !(*ret_entry = hold_published(self, &key)))
        r = add_draft(self, key, ret_entry, fault);
    pthread_mutex_unlock(&self->lock);
    return r;
}

size_t disk_cache_recent_bases(disk_cache_t *self, disk_entry_t **ret_entries, size_t count_max)
{
    size_t count = 0;
    pthread_mutex_lock(&self->lock);
    for (disk_entry_t *entry = zlistx_last(self->entries); entry && count < count_max;
         entry = zlistx_prev(self->entries)) {
        if (entry->state == ENTRY_PUBLISHED && entry->record.is_base) {
            hold(entry);
            ret_entries[count++] = entry;
        }
    }
    pthread_mutex_unlock(&self->lock);
    return count;
}

void disk_cache_clear(disk_cache_t *self)
{
    pthread_mutex_lock(&self->lock);
    evict_down_to(self, -1);
    pthread_mutex_unlock(&self->lock);
}

/* Nothing is evicted for an entry that would not fit even then. */
static int check_room(disk_cache_t *self, int64_t bytes, fault_t *fault)
{
    int64_t held_bytes = 0;
    LIST_EACH (disk_entry_t, entry, self->entries)
        held_bytes += entry->holders > 0 ? entry->record.bytes : 0;
    if (bytes > self->bytes_max)
        return fault_set(fault, -EDQUOT,
                         "it takes %" PRId64 " MiB, and the worker keeps at most %" PRId64
                         " MiB; raise REFLEX_LAYERS_MB",
                         (bytes + MIB - 1) / MIB, self->bytes_max / MIB);
    if (bytes + held_bytes > self->bytes_max)
        return fault_set(fault, -EBUSY,
                         "it takes %" PRId64 " MiB, and running jobs hold %" PRId64
                         " of the %" PRId64 " MiB that the worker keeps; raise REFLEX_LAYERS_MB",
                         (bytes + MIB - 1) / MIB, (held_bytes + MIB - 1) / MIB,
                         self->bytes_max / MIB);
    return 0;
}

static void replace(disk_cache_t *self, disk_entry_t *old)
{
    CLEANUP(memory_free) char *path = record_path(old->id);
    unlinkat(work_folder_fd(self->folder), path, 0);
    old->state = ENTRY_REPLACED;
    if (old->holders == 0)
        drop(self, old);
}

static int admit(disk_entry_t *self, bool is_base, int64_t bytes, fault_t *fault)
{
    disk_cache_t *cache = self->cache;
    if (check_room(cache, bytes, fault) < 0)
        return fault_code(fault);
    disk_entry_t *old = search(cache, &self->record.key, ENTRY_PUBLISHED);
    if (old)
        replace(cache, old);
    evict_down_to(cache, cache->bytes_max - bytes);

    self->record.is_base = is_base;
    self->record.bytes = bytes;
    cache->bytes += bytes;
    CLEANUP(memory_free) char *path = record_path(self->id);
    if (file_write(work_folder_fd(cache->folder), path, O_CREAT,
                   (bytes_t){(const char *)&self->record, sizeof(record_t)}, fault) < 0)
        return fault->code = -EIO;
    self->state = ENTRY_PUBLISHED;
    zlistx_move_end(cache->entries, self->handle);
    pthread_cond_broadcast(&cache->draft_ended);
    return 0;
}

int disk_entry_publish(disk_entry_t *self, bool is_base, int stop_fd, fault_t *fault)
{
    disk_cache_t *cache = self->cache;
    measurement_t measurement = MEASUREMENT_NONE;
    int64_t bytes = 0;
    if (measurement_start(&measurement, cache->folder, DISK_KEPT, self->id, fault) < 0 ||
        measurement_finish(&measurement, &bytes, fault) < 0)
        return fault_code(fault);
    pthread_mutex_lock(&cache->lock);
    int r = admit(self, is_base, bytes, fault);
    /* If every other holder is waiting too, this one gives way. */
    while (r == -EBUSY && stop_fd >= 0 && cache->active_holds > own_holds) {
        r = wait_a_moment(cache, stop_fd, fault);
        if (r == 0)
            r = admit(self, is_base, bytes, fault);
    }
    pthread_mutex_unlock(&cache->lock);
    return r;
}

void disk_entry_touch(disk_entry_t *self)
{
    pthread_mutex_lock(&self->cache->lock);
    touch(self);
    pthread_mutex_unlock(&self->cache->lock);
}

void disk_entry_withdraw(disk_entry_t *self)
{
    pthread_mutex_lock(&self->cache->lock);
    replace(self->cache, self);
    pthread_mutex_unlock(&self->cache->lock);
}

void disk_entry_release(disk_entry_t **self_p)
{
    disk_entry_t *self = *self_p;
    if (!self)
        return;
    disk_cache_t *cache = self->cache;
    pthread_mutex_lock(&cache->lock);
    cache->active_holds--;
    own_holds--;
    if (--self->holders == 0 && self->state != ENTRY_PUBLISHED) {
        drop(cache, self);
        pthread_cond_broadcast(&cache->draft_ended);
    }
    pthread_mutex_unlock(&cache->lock);
    *self_p = NULL;
}

bool disk_entry_is_draft(const disk_entry_t *self)
{
    pthread_mutex_lock(&self->cache->lock);
    bool is_draft = self->state == ENTRY_DRAFT;
    pthread_mutex_unlock(&self->cache->lock);
    return is_draft;
}

uint64_t disk_entry_id(const disk_entry_t *self)
{
    return self ? self->id : 0;
}

static int open_entry(const disk_entry_t *self, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format(DISK_KEPT "/" DISK_ID, self->id);
    int fd = openat(work_folder_fd(self->cache->folder), path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 ? fd
                   : fault_set(fault, -EIO, "cannot open %s in REFLEX_WORK_DIR: %s", path,
                               strerror(errno));
}

int disk_entry_open_files(const disk_entry_t *self)
{
    CLEANUP(fd_close) int fd = self ? open_entry(self, &(fault_t){0}) : -1;
    return fd < 0 ? -1 : openat(fd, DISK_FILES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int disk_entry_read(const disk_entry_t *self, const char *name, buffer_t *out, fault_t *fault)
{
    CLEANUP(fd_close) int fd = open_entry(self, fault);
    return fd < 0 || file_read(fd, name, NOTE_BYTES_MAX, out, fault) < 0 ? fault->code = -EIO : 0;
}

int disk_entry_write(const disk_entry_t *self, const char *name, bytes_t content, fault_t *fault)
{
    CLEANUP(fd_close) int fd = open_entry(self, fault);
    return fd < 0 || file_write(fd, name, O_CREAT, content, fault) < 0 ? fault->code = -EIO : 0;
}
