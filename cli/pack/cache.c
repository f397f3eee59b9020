#include "pack/cache.h"

#include <sodium.h>

#include "base/file.h"

/* Raise this whenever the same files would make other bytes in the stream. */
#define FORMAT "1"
/* A file's time comes from the kernel's coarse clock, or is in whole seconds, or even in twos. */
#define FINE_TICK_NS 50000000
#define COARSE_TICK_NS 2050000000
#define FILE_BYTES_MAX (64 * MIB)

/* Takes the checksum off the end of a saved file, and returns whether it was right. */
static bool take_checksum(buffer_t *content)
{
    if (content->size < sizeof(stamp_t))
        return false;
    content->size -= sizeof(stamp_t);
    stamp_t sum = stamp_of(buffer_bytes(content));
    return memcmp(&sum, content->data + content->size, sizeof(sum)) == 0;
}

void cache_open(cache_t *self, const char *folder, bool afresh)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    stamp_t stamp = stamp_of(bytes_of(folder));
    char name[2 * sizeof(stamp) + 1];
    sodium_bin2hex(name, sizeof(name), stamp.bytes, sizeof(stamp));
    if (caches && caches[0] == '/')
        self->path = string_format("%s/reflex/trees-" FORMAT "/%s", caches, name);
    else if (home && home[0] == '/')
        self->path = string_format("%s/.cache/reflex/trees-" FORMAT "/%s", home, name);
    if (!self->path || afresh)
        return;
    /* Whoever can write the file chooses what is tested. */
    CLEANUP(fd_close) int fd = open(self->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
        fd_read_all(fd, FILE_BYTES_MAX, &self->earlier) < 0 || !take_checksum(&self->earlier))
        buffer_free(&self->earlier);
}

void cache_free(cache_t *self)
{
    free(self->path);
    buffer_free(&self->earlier);
    buffer_free(&self->now);
}

size_t cache_find(const cache_t *self, stamp_t stamp, const cached_chunk_t **ret_chunks)
{
    const cached_chunk_t *chunks = (const void *)self->earlier.data;
    size_t count = 0;
    for (size_t i = 0; i < self->earlier.size / sizeof(*chunks); i++) {
        if (memcmp(&chunks[i].stamp, &stamp, sizeof(stamp)) == 0 && count++ == 0)
            *ret_chunks = &chunks[i];
    }
    return count;
}

void cache_add(cache_t *self, cached_chunk_t chunk)
{
    buffer_append(&self->now, &chunk, sizeof(chunk));
}

void cache_save(const cache_t *self)
{
    fault_t ignored;
    if (!self->path || !self->is_worthwhile || self->now.size == 0 ||
        file_make_parents(AT_FDCWD, self->path, &ignored) < 0)
        return;
    /* After a crash the file may be cut short, which must not pass for a shorter group. */
    CLEANUP(buffer_free) buffer_t content = {0};
    stamp_t sum = stamp_of(buffer_bytes(&self->now));
    buffer_append(&content, self->now.data, self->now.size);
    buffer_append(&content, &sum, sizeof(sum));
    file_replace(self->path, 0600, buffer_bytes(&content), &ignored);
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

bool stamp_add_file(buffer_t *facts, const char *path, const struct stat *status,
                    struct timespec now)
{
    int64_t changed_ns = nanoseconds(status->st_ctim);
    const int64_t figures[] = {status->st_mode, (int64_t)status->st_ino, status->st_size,
                               nanoseconds(status->st_mtim), changed_ns};
    bool is_folder = S_ISDIR(status->st_mode); /* A folder's entry has only its name. */
    buffer_append(facts, path, strlen(path) + 1);
    buffer_append(facts, figures, is_folder ? sizeof(*figures) : sizeof(figures));
    return is_folder || nanoseconds(now) - changed_ns >
                            (status->st_ctim.tv_nsec ? FINE_TICK_NS : COARSE_TICK_NS);
}

stamp_t stamp_of(bytes_t facts)
{
    stamp_t stamp;
    crypto_generichash(stamp.bytes, sizeof(stamp), (const unsigned char *)facts.data, facts.size,
                       NULL, 0);
    return stamp;
}
