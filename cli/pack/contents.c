#include "pack/contents.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/tarball.h"

#define TAR_BLOCK_BYTES 512

void contents_free(contents_t *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i].path);
    for (size_t i = 0; i < self->submodule_count; i++)
        git_repository_free(self->submodules[i]);
    free(self->items);
    free(self->submodules);
}

int contents_add(contents_t *self, item_t item, fault_t *fault)
{
    self->items = memory_grow(self->items, self->count, sizeof(item));
    self->items[self->count++] = item;
    self->bytes += TAR_BLOCK_BYTES + roundup(item.size, TAR_BLOCK_BYTES);
    if (tarball_check_size(self->bytes, self->repo_mb, fault) < 0)
        return fault_wrap(fault, "with %s", item.path);
    return 0;
}

/* A file's content, or a link's target. */
static int read_item(const contents_t *self, const item_t *item, buffer_t *out, fault_t *fault)
{
    buffer_set(out, bytes_of(""));
    if (S_ISDIR(item->mode))
        return 0;
    if (item->repository) {
        git_blob *blob;
        if (git_blob_lookup(&blob, item->repository, &item->blob) < 0)
            return fault_git(fault, "cannot read %s", item->path);
        buffer_append(out, git_blob_rawcontent(blob), git_blob_rawsize(blob));
        git_blob_free(blob);
        return 0;
    }
    CLEANUP(memory_free) char *path = string_format("%s/%s", self->folder, item->path);
    if (!S_ISLNK(item->mode))
        return file_read(AT_FDCWD, path, self->repo_mb * MIB, out, fault);
    ssize_t size = readlink(path, buffer_reserve(out, PATH_MAX), PATH_MAX);
    buffer_resize(out, MAX(size, 0));
    return size < 0 ? fault_errno(fault, "cannot read the link %s", path) : 0;
}

static int write_item(struct archive *tar, const item_t *item, bytes_t content)
{
    struct archive_entry *entry = archive_entry_new();
    bool is_file = S_ISREG(item->mode);
    archive_entry_copy_pathname(entry, item->path);
    archive_entry_set_mode(entry, (item->mode & S_IFMT) |
                                      (is_file && !(item->mode & S_IXUSR) ? 0644 : 0755));
    archive_entry_set_mtime(entry, item->time_s, 0);
    archive_entry_set_size(entry, is_file ? (int64_t)content.size : 0);
    if (S_ISLNK(item->mode))
        archive_entry_copy_symlink(entry, content.data);
    int r = archive_write_header(tar, entry);
    archive_entry_free(entry);
    return r == ARCHIVE_OK && is_file && archive_write_data(tar, content.data, content.size) < 0
               ? ARCHIVE_FATAL
               : r;
}

static void free_tar(struct archive **tar)
{
    archive_write_free(*tar);
}

int contents_write(const contents_t *self, int fd, fault_t *fault)
{
    /* GNU's format takes a name as bytes, of any length. */
    CLEANUP(free_tar) struct archive *tar = archive_write_new();
    CLEANUP(buffer_free) buffer_t content = {0};
    archive_write_set_format_gnutar(tar);
    int r = archive_write_open_fd(tar, fd);
    for (size_t i = 0; r == ARCHIVE_OK && i < self->count; i++) {
        if (read_item(self, &self->items[i], &content, fault) < 0)
            return fault_code(fault);
        r = write_item(tar, &self->items[i], buffer_bytes(&content));
    }
    if (r != ARCHIVE_OK || archive_write_close(tar) != ARCHIVE_OK)
        return fault_set(fault, -EIO, "cannot pack the repository: %s", archive_error_string(tar));
    return 0;
}
