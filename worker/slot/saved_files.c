#include "worker/slot/saved_files.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/tree.h"
#include "worker/channel.h"
#include "worker/secrets/results.h"

typedef struct {
    int sandbox_fd;
    int64_t bytes_left;
    const char *setting;
    const mask_t *mask;
    const chunk_store_t *store;
    buffer_t *manifest;
    report_t *report;
} saving_walk_t;

static int leave_out(saving_walk_t *walk, const char *path, const char *why)
{
    CLEANUP(memory_free) char *warning = string_format("%.200s was not kept: %s", path, why);
    report_warn(walk->report, bytes_of(warning));
    return 0;
}

static int is_not_dots(const struct dirent *entry)
{
    return !string_is(entry->d_name, ".") && !string_is(entry->d_name, "..");
}

static int collect_folder(saving_walk_t *walk, const char *folder, fault_t *fault);

/* The runner links each data file that the source declares into /sandbox. */
static bool is_declared_file(const saving_walk_t *walk, const char *path)
{
    CLEANUP(memory_free) char *declared = string_format(SOURCE_FOLDER "/%s", path);
    char target[PATH_MAX];
    ssize_t size = readlinkat(walk->sandbox_fd, path, target, sizeof(target));
    return size > 0 && bytes_is((bytes_t){target, size}, declared);
}

/* Links are never followed: to the worker they would lead into the host. */
static int collect_entry(saving_walk_t *walk, const char *path, unsigned char type, fault_t *fault)
{
    if (!tree_path_is_safe(bytes_of(path)))
        return leave_out(walk, path, "its path is too long, or is not UTF-8");
    if (type == DT_LNK && is_declared_file(walk, path))
        return 0;
    if (type != DT_DIR && type != DT_REG)
        return leave_out(walk, path, "it is not a regular file");
    /* The run may have taken its permissions away. */
    fchmodat(walk->sandbox_fd, path, 0700, 0);
    if (type == DT_DIR)
        return collect_folder(walk, path, fault);
    const char *why_not =
        results_mask_file(walk->mask, walk->sandbox_fd, path, walk->bytes_left, walk->report);
    if (why_not)
        return leave_out(walk, path, why_not);
    int r = tree_add_file(walk->manifest, path, walk->sandbox_fd, path, walk->store,
                          &walk->bytes_left, fault);
    if (r != -EFBIG)
        return r;
    CLEANUP(memory_free) char *why = string_format("with it, the files are past %s", walk->setting);
    return leave_out(walk, path, why);
}

/* `folder` is NULL for the top one. */
static int collect_folder(saving_walk_t *walk, const char *folder, fault_t *fault)
{
    CLEANUP(memory_free) struct dirent **entries = NULL;
    int count =
        scandirat(walk->sandbox_fd, folder ? folder : ".", &entries, is_not_dots, alphasort);
    int r = count < 0 ? fault_errno(fault, "cannot list the run's files") : 0;
    for (int i = 0; i < count; i++) {
        CLEANUP(memory_free)
        char *path =
            string_format("%s%s%s", folder ? folder : "", folder ? "/" : "", entries[i]->d_name);
        if (r == 0)
            r = collect_entry(walk, path, entries[i]->d_type, fault);
        free(entries[i]);
    }
    return r;
}

int saved_files_collect(int sandbox_fd, const char *folder, int64_t bytes_max, const char *setting,
                        const mask_t *mask, const chunk_store_t *store, buffer_t *manifest,
                        report_t *report, fault_t *fault)
{
    fchmod(sandbox_fd, 0700);
    CLEANUP(fd_close)
    int fd = openat(sandbox_fd, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == EMFILE || errno == ENFILE
                   ? fault_errno(fault, "cannot open the run's files")
                   : 0;
    return collect_folder(&(saving_walk_t){fd, bytes_max, setting, mask, store, manifest, report},
                          NULL, fault);
}
