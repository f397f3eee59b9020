#include "rules/ci/artifacts.h"

#include <ctype.h>
#include <strings.h>

#include "base/tree.h"
#include "rules/ci/orders.h"

#define KEPT_PREFIX "artifacts/"
#define FOLDER_BYTES_MAX 100

typedef struct {
    arena_t *arena;
    buffer_t manifest;
    json_t *paths;
    const char *folder; /* That of the present shard: empty, or with a slash at its end. */
} gathering_t;

/* Returns the variant's name as a word that needs no quotes in a shell and is no path. */
static const char *plain_name(arena_t *arena, const char *name)
{
    char *plain = arena_alloc(arena, FOLDER_BYTES_MAX + 1, 1);
    size_t size = 0;
    for (; *name && size < FOLDER_BYTES_MAX; name++) {
        if ((isascii(*name) && isalnum(*name)) || (size > 0 && strchr("=._+", *name)))
            plain[size++] = *name;
        else if (size > 0 && plain[size - 1] != '-')
            plain[size++] = '-';
    }
    if (size > 0 && plain[size - 1] == '-')
        plain[size - 1] = '\0';
    return plain;
}

/* If any two variants would share a folder, all the folders are numbered. */
static const char **variant_folders(arena_t *arena, strings_t matrix)
{
    const char **folders = arena_alloc(arena, matrix.count, sizeof(*folders));
    bool needs_numbers = false;
    for (size_t i = 0; i < matrix.count; i++) {
        folders[i] = plain_name(arena, matrix.items[i]);
        needs_numbers |= !folders[i][0];
        for (size_t earlier = 0; earlier < i; earlier++)
            needs_numbers |= strcasecmp(folders[earlier], folders[i]) == 0;
    }
    for (size_t i = 0; i < matrix.count; i++)
        folders[i] = needs_numbers ? arena_format(arena, "%zu-%s/", i + 1, folders[i])
                                   : arena_format(arena, "%s/", folders[i]);
    return folders;
}

/* Git would obey such a file, if it were saved inside a repository. */
static bool is_for_git(bytes_t path)
{
    for (bytes_t part; bytes_split(&path, '/', &part);)
        if (part.size == strlen(".git") && strncasecmp(part.data, ".git", part.size) == 0)
            return true;
    return false;
}

static int add_file(void *context, const char *kept, bytes_t payload, fault_t *fault)
{
    (void)fault;
    gathering_t *self = context;
    if (strncmp(kept, KEPT_PREFIX, strlen(KEPT_PREFIX)) != 0)
        return 0;
    CLEANUP(memory_free)
    char *path = string_format("%s%s", self->folder, kept + strlen(KEPT_PREFIX));
    if (tree_path_is_safe(bytes_of(path)) && !is_for_git(bytes_of(path))) {
        tree_add(&self->manifest, bytes_of(path), payload);
        json_array_append_new(self->paths, json_string(path));
    }
    return 0;
}

/* Returns why some of the shard's artifacts are missing, or NULL. */
static const char *add_shard(gathering_t *self, const task_t *shard)
{
    const command_report_t *report = shard->report;
    if (report->why_no_artifacts || report->artifact_count == 0)
        return report->why_no_artifacts;
    if (payload_is_reference(shard->files))
        return "the shards have too many artifacts together; have the build pack them into "
               "archives";
    fault_t unused; /* The count shows that a manifest was malformed. */
    size_t before = json_array_size(self->paths);
    tree_each(shard->files, add_file, self, &unused);
    json_int_t count = (json_int_t)(json_array_size(self->paths) - before);
    if (count >= report->artifact_count)
        return NULL;
    return arena_format(self->arena,
                        "the worker kept only %lld of the %lld artifacts of job %" PRId64
                        "; see its warnings, or raise the worker's REFLEX_ARTIFACTS_MB",
                        count, report->artifact_count, shard->job_id);
}

artifacts_t artifacts_gather(const tasks_t *tasks, strings_t matrix, int64_t shards, arena_t *arena)
{
    gathering_t self = {arena, .paths = arena_keep_json(arena, json_array())};
    const char **folders = variant_folders(arena, matrix), *why_refused = NULL;
    ITEMS_EACH (task, *tasks) {
        if (!bytes_is(task->purpose, PURPOSE_SHARD) || !task->report)
            continue;
        self.folder = matrix.count > 0 ? folders[task->round / shards] : "";
        if (shards > 1)
            self.folder =
                arena_format(arena, "%sshard-%" PRId64 "/", self.folder, task->round % shards + 1);
        const char *why = add_shard(&self, task);
        why_refused = why_refused ? why_refused : why;
    }
    return (artifacts_t){arena_keep_buffer(arena, &self.manifest), self.paths, why_refused};
}
