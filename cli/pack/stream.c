#include "pack/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <sodium.h>
#include <sys/stat.h>

#include "base/chunk_record.h"
#include "base/file.h"
#include "base/tarball.h"

#define TAR_BLOCK_BYTES 512
#define UNCUT_BYTES_MAX MIB
/* A list is cut after about this many bytes. */
#define LIST_PIECE_BYTES (16 * KIB)
/* The time of every entry. Zip files begin in 1980. */
#define USUAL_TIME_S 946684800

static int check(const stream_t *self, bool is_done, fault_t *fault)
{
    return is_done ? 0
                   : fault_set(fault, -EIO, "cannot pack the repository: %s",
                               archive_error_string(self->tar));
}

static la_ssize_t take_bytes(struct archive *tar, void *uncut, const void *data, size_t size)
{
    (void)tar;
    buffer_append(uncut, data, size);
    return (la_ssize_t)size;
}

int stream_open(stream_t *self, int fd, int64_t repo_mb, cache_t *cache, fault_t *fault)
{
    *self = (stream_t){archive_write_new(), fd, repo_mb, .cache = cache};
    /* GNU's format takes a name as bytes, of any length. */
    archive_write_set_format_gnutar(self->tar);
    archive_write_set_bytes_per_block(self->tar, 0);
    int r = archive_write_open(self->tar, &self->uncut, NULL, take_bytes, NULL);
    return check(self, r == ARCHIVE_OK, fault);
}

void stream_free(stream_t *self)
{
    archive_write_free(self->tar);
    buffer_free(&self->uncut);
}

/* `content` is absent for a chunk that comes from the cache. */
static int send_chunk(stream_t *self, cached_chunk_t chunk, bytes_t content, fault_t *fault)
{
    chunk_record_t record = {.size = content.size};
    memcpy(record.hash, chunk.hash, sizeof(record.hash));
    if (self->stamp) {
        chunk.stamp = *self->stamp;
        cache_add(self->cache, chunk);
    }
    int r = fd_write_all(self->fd, (bytes_t){(const char *)&record, sizeof(record)});
    if (r == 0)
        r = fd_write_all(self->fd, content);
    return r < 0 ? fault_set(fault, r, "cannot pack the repository: %s", strerror(-r)) : 0;
}

/* Sends the chunks that are complete, or with `to_the_end` all that has been written. */
static int cut(stream_t *self, bool to_the_end, fault_t *fault)
{
    bytes_t rest = buffer_bytes(&self->uncut);
    for (size_t size; (size = tarball_first_chunk(rest, to_the_end)) > 0;
         rest = bytes_slice(rest, size, SIZE_MAX)) {
        cached_chunk_t chunk = {.size = (int64_t)size};
        crypto_hash_sha256(chunk.hash, (const unsigned char *)rest.data, size);
        if (send_chunk(self, chunk, bytes_slice(rest, 0, size), fault) < 0)
            return fault_code(fault);
    }
    if (rest.size < self->uncut.size)
        buffer_drop_front(&self->uncut, self->uncut.size - rest.size);
    return 0;
}

int64_t stream_entry_bytes(int64_t size)
{
    return TAR_BLOCK_BYTES + roundup(size, TAR_BLOCK_BYTES);
}

int stream_announce(stream_t *self, const char *path, int64_t size, fault_t *fault)
{
    self->count++;
    self->bytes += stream_entry_bytes(size);
    if (tarball_check_size(self->bytes, self->repo_mb, fault) < 0)
        return fault_wrap(fault, "with %s", path);
    return 0;
}

static bool write_header(stream_t *self, const char *path, mode_t mode, bytes_t content)
{
    struct archive_entry *entry = archive_entry_new();
    size_t size = S_ISREG(mode) ? content.size : 0;
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry,
                           (mode & S_IFMT) | (S_ISREG(mode) && !(mode & S_IXUSR) ? 0644 : 0755));
    archive_entry_set_mtime(entry, USUAL_TIME_S, 0);
    archive_entry_set_size(entry, (int64_t)size);
    if (S_ISLNK(mode))
        archive_entry_copy_symlink(entry, content.data);
    int r = archive_write_header(self->tar, entry);
    archive_entry_free(entry);
    return r == ARCHIVE_OK;
}

static bool write_data(stream_t *self, bytes_t data)
{
    return data.size == 0 || archive_write_data(self->tar, data.data, data.size) >= 0;
}

int stream_add(stream_t *self, const char *path, mode_t mode, bytes_t content, fault_t *fault)
{
    bool is_done = write_header(self, path, mode, content) &&
                   (!S_ISREG(mode) || write_data(self, content)) &&
                   archive_write_finish_entry(self->tar) == ARCHIVE_OK;
    if (check(self, is_done, fault) < 0)
        return fault_code(fault);
    return self->uncut.size > UNCUT_BYTES_MAX ? cut(self, false, fault) : 0;
}

bool stream_is_chosen(bytes_t name, size_t one_in)
{
    static const unsigned char key[crypto_shorthash_KEYBYTES];
    unsigned char hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const unsigned char *)name.data, name.size, key);
    return (hash[0] + 256U * hash[1]) % one_in == 0;
}

int stream_add_list(stream_t *self, const char *path, bytes_t content, fault_t *fault)
{
    if (check(self, write_header(self, path, S_IFREG, content), fault) < 0)
        return fault_code(fault);
    size_t written = 0;
    for (bytes_t rest = content, line; bytes_split(&rest, '\0', &line);) {
        if (line.size == 0 || !stream_is_chosen(line, LIST_PIECE_BYTES / line.size + 1))
            continue;
        size_t size = (size_t)(line.data - content.data) - written;
        if (check(self, write_data(self, bytes_slice(content, written, size)), fault) < 0 ||
            cut(self, true, fault) < 0)
            return fault_code(fault);
        written += size;
    }
    bool is_done = write_data(self, bytes_slice(content, written, SIZE_MAX)) &&
                   archive_write_finish_entry(self->tar) == ARCHIVE_OK;
    return check(self, is_done, fault);
}

int stream_add_group(stream_t *self, const stamp_t *stamp, stream_adder_t *add, void *context,
                     fault_t *fault)
{
    int r = cut(self, true, fault);
    const cached_chunk_t *chunks = NULL;
    size_t count = stamp ? cache_find(self->cache, *stamp, &chunks) : 0;
    self->stamp = stamp;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = send_chunk(self, chunks[i], BYTES_NONE, fault);
    if (r == 0 && count == 0 && (r = add(context, fault)) == 0)
        r = cut(self, true, fault);
    self->stamp = NULL;
    return r;
}

int stream_finish(stream_t *self, fault_t *fault)
{
    int r = check(self, archive_write_close(self->tar) == ARCHIVE_OK, fault);
    return r < 0 ? r : cut(self, true, fault);
}
