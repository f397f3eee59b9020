#include "worker/slot/input_files.h"

#include "base/file.h"
#include "base/tree.h"
#include "worker/channel.h"

#define PATCH_PATH "given/patch"

static int write_tree(const chunk_store_t *store, const buffer_t *payload, int folder_fd,
                      fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    int r = payload_read(store, buffer_bytes(payload), &manifest, fault);
    return r < 0 ? r : tree_write(buffer_bytes(&manifest), store, folder_fd, fault);
}

/* `path` leads from /sandbox to a folder of the cell, and ends with a slash. */
static int write_beside(const chunk_store_t *store, const buffer_t *payload, int sandbox_fd,
                        const char *path, fault_t *fault)
{
    if (file_make_parents(sandbox_fd, path, fault) < 0)
        return fault_code(fault);
    CLEANUP(fd_close) int fd = openat(sandbox_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int r = write_tree(store, payload, fd, fault);
    return r == -ENOSPC ? fault_wrap(fault, "the files that it comes with are past REFLEX_FILES_MB")
                        : r;
}

int input_files_write(const job_t *job, const chunk_store_t *store, int sandbox_fd, fault_t *fault)
{
    if (write_tree(store, &job->files, sandbox_fd, fault) < 0 ||
        (job->source_files.data &&
         write_beside(store, &job->source_files, sandbox_fd, ".." SOURCE_FOLDER "/", fault) < 0) ||
        (job->environment.data && write_beside(store, &job->environment_files, sandbox_fd,
                                               ".." ENVIRONMENT_FOLDER "/", fault) < 0))
        return fault_code(fault);
    return 0;
}

static int add_path(void *paths, const char *path, bytes_t payload, fault_t *fault)
{
    (void)payload, (void)fault;
    buffer_join(paths, "\n", bytes_of(path));
    return 0;
}

int input_files_list_declared(const job_t *job, const chunk_store_t *store, buffer_t *paths,
                              fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    int r = payload_read(store, buffer_bytes(&job->source_files), &manifest, fault);
    return r < 0 ? r : tree_each(buffer_bytes(&manifest), add_path, paths, fault);
}

static int take_patch(void *manifest, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    if (string_is(path, PATCH_PATH))
        tree_add(manifest, bytes_of(path), payload);
    return 0;
}

int input_files_find_patch(const job_t *job, const chunk_store_t *store, buffer_t *manifest,
                           fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t all = {0};
    int r = payload_read(store, buffer_bytes(&job->files), &all, fault);
    return r < 0 ? r : tree_each(buffer_bytes(&all), take_patch, manifest, fault);
}
