/* The unpacked trees, layers and build caches that a worker keeps on its disk. Each is an entry: a
 * folder that never changes once it is published, and that is found by a key. The slots share one
 * cache, and any thread may call it.
 *
 * Together the entries stay under a quota. The least recently used go first, but never one that a
 * job holds. Only each entry's key and size are in memory. */
#pragma once
#include "worker/disk/work_folder.h"

typedef struct disk_cache disk_cache_t;
typedef struct disk_entry disk_entry_t;

typedef struct {
    char text[65];
} disk_key_t;

/* Hashes the parts, which cannot run into each other. */
disk_key_t disk_key_of(const bytes_t *parts, size_t count);
#define DISK_KEY(...) disk_key_of((bytes_t[]){__VA_ARGS__}, ARRAY_LEN(((bytes_t[]){__VA_ARGS__})))

/* Takes up the entries that are in `folder`, which it borrows. */
disk_cache_t *disk_cache_new(work_folder_t *folder, int64_t bytes_max);
void disk_cache_destroy(disk_cache_t **self_p);

/* Each entry that these functions give is held until disk_entry_release(). */

/* Returns the published entry with this key, or NULL. */
disk_entry_t *disk_cache_find(disk_cache_t *self, disk_key_t key);
/* Likewise, by its disk_entry_id(). */
disk_entry_t *disk_cache_find_id(disk_cache_t *self, uint64_t id);
/* Gives a new, empty draft. The caller fills it, and publishes it or only releases it. */
int disk_cache_draft(disk_cache_t *self, disk_key_t key, disk_entry_t **ret_entry, fault_t *fault);
/* Gives the published entry, or else a draft. While another thread has a draft with this key, it
 * waits, so an entry is made only once. It returns -EINTR if `stop_fd` becomes readable. */
int disk_cache_find_or_draft(disk_cache_t *self, disk_key_t key, int stop_fd,
                             disk_entry_t **ret_entry, fault_t *fault);
/* Gives the most recently used entries that were published as `is_base`, and returns how many. They
 * do not count as used until disk_entry_touch(). */
size_t disk_cache_recent_bases(disk_cache_t *self, disk_entry_t **ret_entries, size_t count_max);
/* Removes every entry that nobody holds, for a disk that has filled up. */
void disk_cache_clear(disk_cache_t *self);

/* Measures a draft, makes room for it, and puts it in the place of any entry with its key. Returns
 * -EDQUOT if it is larger than the whole quota, and -EBUSY if entries in use leave it no room.
 * Unless `stop_fd` is -1, it first waits for as long as another thread may yet release some, and
 * returns -EINTR if `stop_fd` becomes readable. */
int disk_entry_publish(disk_entry_t *self, bool is_base, int stop_fd, fault_t *fault);
void disk_entry_touch(disk_entry_t *self);
/* Has a published entry be found no more, and removed once nobody holds it. */
void disk_entry_withdraw(disk_entry_t *self);
void disk_entry_release(disk_entry_t **self_p);

bool disk_entry_is_draft(const disk_entry_t *self);
/* Returns the id of the entry's folder, or 0 if `self` is NULL. */
uint64_t disk_entry_id(const disk_entry_t *self);
/* Opens the entry's subfolder DISK_FILES, which is all that a cell is shown. Returns -1 if that
 * fails or `self` is NULL. */
int disk_entry_open_files(const disk_entry_t *self);
/* These read and write a small file beside that subfolder. Each fails with -EIO. */
int disk_entry_read(const disk_entry_t *self, const char *name, buffer_t *out, fault_t *fault);
int disk_entry_write(const disk_entry_t *self, const char *name, bytes_t content, fault_t *fault);
