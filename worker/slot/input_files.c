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

static int write_environment(const job_t *job, const chunk_store_t *store, int sandbox_fd,
                             fault_t *fault)
{
    static const char path[] = ".." ENVIRONMENT_FOLDER "/";
    if (file_make_parents(sandbox_fd, path, fault) < 0)
        return fault_code(fault);
    CLEANUP(fd_close) int fd = openat(sandbox_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int r = write_tree(store, &job->environment_files, fd, fault);
    return r == -ENOSPC ? fault_wrap(fault, "the environment is past REFLEX_FILES_MB") : r;
}

int input_files_write(const job_t *job, const chunk_store_t *store, int sandbox_fd, fault_t *fault)
{
    if (write_tree(store, &job->files, sandbox_fd, fault) < 0 ||
        (job->environment.data && write_environment(job, store, sandbox_fd, fault) < 0))
        return fault_code(fault);
    return 0;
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
