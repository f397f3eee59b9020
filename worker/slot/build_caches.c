#include "worker/slot/build_caches.h"

#include "base/file.h"
#include "base/tree.h"
#include "worker/disk/origins.h"
#include "worker/disk/platform.h"
#include "worker/disk/written.h"

/* What was built with other tools or packages may not fit these, so the set-up is in the key. */
static disk_key_t key_of(const job_context_t *context, const setup_field_t *field)
{
    CLEANUP(buffer_free) buffer_t platform = {0};
    CLEANUP(memory_free) char *paths = json_dumps(field->caches, JSON_COMPACT);
    platform_describe(&context->slot->host->offers, &platform);
    return DISK_KEY(bytes_of("caches"), bytes_of(field->cache_scope), bytes_of(field->digest),
                    bytes_of(paths), buffer_bytes(&platform));
}

disk_entry_t *build_caches_find(const job_context_t *context, const setup_field_t *field)
{
    return json_array_size(field->caches) == 0
               ? NULL
               : disk_cache_find(context->slot->host->disk_cache, key_of(context, field));
}

/* Returns the path in /sandbox of a path such as ~/.cache/go-build or ./target/. */
static char *in_sandbox(const char *given)
{
    bool is_home = strncmp(given, "~/", 2) == 0;
    bytes_t path = bytes_of(is_home || strncmp(given, "./", 2) == 0 ? given + 2 : given);
    while (path.size > 0 && path.data[path.size - 1] == '/')
        path.size--;
    return string_format("%s/%.*s", is_home ? JOB_FOLDER_HOME : "repo", BYTES_FORMAT(path));
}

/* Returns how many of the caches the cell wrote in. */
static int move_written(cell_run_t *run, const json_t *caches, const disk_entry_t *draft,
                        fault_t *fault)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(caches); i++) {
        const char *given = json_string_value(json_array_get(caches, i));
        CLEANUP(memory_free) char *path = given ? in_sandbox(given) : NULL;
        if (!tree_path_is_safe(bytes_of(path)))
            return fault_set(fault, -EINVAL, "each must be inside the repository or ~");
        int r = cell_run_keep(run, (const char *[]){path, NULL}, draft, fault);
        if (r < 0)
            return r;
        count += r;
    }
    return count;
}

static int save(cell_run_t *run, const setup_field_t *field, const disk_entry_t *older,
                fault_t *fault)
{
    CLEANUP(disk_entry_release) disk_entry_t *draft = NULL;
    if (disk_cache_draft(run->context->slot->host->disk_cache, key_of(run->context, field), &draft,
                         fault) < 0)
        return fault_code(fault);
    int count = move_written(run, field->caches, draft, fault);
    if (count <= 0)
        return count;
    CLEANUP(fd_close) int files_fd = disk_entry_open_files(draft);
    CLEANUP(fd_close) int older_fd = disk_entry_open_files(older);
    if (cell_run_keep(run, (const char *[]){ORIGINS "/" ORIGIN_OF_CACHES, NULL}, draft, fault) <
            0 ||
        (older_fd >= 0 && written_inherit(files_fd, older_fd, fault) < 0))
        return fault_code(fault);
    written_drop_whiteouts(files_fd);
    return disk_entry_publish(draft, false, -1, fault);
}

void build_caches_save(cell_run_t *run, const setup_field_t *field, const disk_entry_t *older)
{
    fault_t fault;
    if (save(run, field, older, &fault) < 0) {
        fault_prepend(&fault, "the build caches were not saved");
        report_warn(&run->report, bytes_of(fault.message));
    }
}
