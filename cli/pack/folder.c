#include "pack/folder.h"

#include <fts.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "pack/worktree.h"

#define NEVER_SENT ".git .hg .svn .reflex .tox .nox .mypy_cache .pytest_cache __pycache__"
/* The cell reads this entry and removes it. No file of a tree has a path that begins with .git/. */
#define TIMES_PATH ".git/reflex-times"

/* A tree with fewer entries is read whole in less time than a cache would save. */
#define CACHED_ENTRIES_MIN 1000
/* A group ends after about one entry in this many, chosen by its path, once it has enough bytes. */
#define ENTRIES_PER_GROUP 64
#define GROUP_BYTES_MIN (32 * KIB)

typedef struct {
    char *path;
    struct stat status;
} item_t;

typedef struct {
    const char *top;
    char **excluded;
    bool for_building;
    stream_t *stream;
    struct timespec started;
    item_t *items;
    size_t count;
} walk_t;

static int walk_folder(walk_t *self, const char *folder, bool is_in_git, fault_t *fault);

static void walk_free(walk_t *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i].path);
    free(self->items);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Whether an entry is sent only if git tracks it. */
static bool is_unwanted(const walk_t *self, const FTSENT *entry)
{
    if (entry->fts_parent->fts_number)
        return true;
    for (char **path = self->excluded; *path; path++)
        if (string_is(*path, entry->fts_path))
            return true;
    if (bytes_has_word(bytes_of(NEVER_SENT), bytes_of(entry->fts_name)))
        return true;
    if (entry->fts_info != FTS_D)
        return false;
    CLEANUP(memory_free) char *marker = string_format("%s/pyvenv.cfg", entry->fts_path);
    return access(marker, F_OK) == 0;
}

/* An entry that is not to be sent counts as ignored. `path` is relative to the worktree, which is
 * NULL for a plain folder. */
static int classify(const walk_t *self, worktree_t *worktree, FTSENT *entry, const char *path,
                    path_status_t *ret_status, fault_t *fault)
{
    bool is_folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DNR;
    *ret_status = worktree ? worktree_find_tracked(worktree, path, is_folder) : PATH_UNTRACKED;
    if (is_folder || *ret_status == PATH_UNTRACKED)
        entry->fts_number = is_unwanted(self, entry);
    if (*ret_status != PATH_UNTRACKED)
        return 0;
    if (entry->fts_number)
        *ret_status = PATH_IGNORED;
    else if (worktree)
        return worktree_find_other(worktree, path, is_folder, ret_status, fault);
    return 0;
}

static int visit(walk_t *self, FTS *walk, FTSENT *entry, path_status_t in_git, fault_t *fault)
{
    const char *path = entry->fts_path + strlen(self->top) + 1;
    if (in_git == PATH_IGNORED)
        return fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return fault_set(fault, -EACCES, "cannot read %s: %s", entry->fts_path,
                         strerror(entry->fts_errno));

    const struct stat *status = entry->fts_statp;
    mode_t mode = status->st_mode;
    if (S_ISREG(mode) || S_ISLNK(mode) || (S_ISDIR(mode) && self->for_building)) {
        self->items = memory_grow(self->items, self->count, sizeof(item_t));
        self->items[self->count++] = (item_t){bytes_string(bytes_of(path)), *status};
        if (stream_announce(self->stream, path, S_ISREG(mode) ? status->st_size : 0, fault) < 0)
            return fault_code(fault);
    }
    if (in_git != PATH_SUBMODULE && in_git != PATH_REPOSITORY)
        return 0;
    fts_set(walk, entry, FTS_SKIP);
    if (place_is_top(entry->fts_path))
        return walk_folder(self, entry->fts_path, true, fault);
    place_note_empty(path);
    return 0;
}

static int walk_folder(walk_t *self, const char *folder, bool is_in_git, fault_t *fault)
{
    CLEANUP(worktree_destroy) worktree_t *worktree = NULL;
    if (is_in_git && worktree_new(folder, &worktree, fault) < 0)
        return fault_code(fault);
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return fault_errno(fault, "cannot list %s", folder);
    int r = 0;
    for (FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_DP)
            continue;
        const char *path = entry->fts_path + strlen(folder) + 1;
        path_status_t in_git;
        if ((r = classify(self, worktree, entry, path, &in_git, fault)) == 0)
            r = visit(self, walk, entry, in_git, fault);
    }
    fts_close(walk);
    return r;
}

static int add_item(const walk_t *self, const item_t *item, fault_t *fault)
{
    mode_t mode = item->status.st_mode;
    CLEANUP(memory_free) char *path = string_format("%s/%s", self->top, item->path);
    CLEANUP(buffer_free) buffer_t content = {0};
    if (S_ISREG(mode) &&
        file_read(AT_FDCWD, path, self->stream->repo_mb * MIB, &content, fault) < 0)
        return fault_code(fault);
    if (S_ISLNK(mode)) {
        ssize_t size = readlink(path, buffer_reserve(&content, PATH_MAX), PATH_MAX);
        if (size < 0)
            return fault_errno(fault, "cannot read the link %s", path);
        buffer_resize(&content, size);
    }
    return stream_add(self->stream, item->path, mode, buffer_bytes(&content), fault);
}

/* The walk's items from `first` up to `end`. */
typedef struct {
    const walk_t *walk;
    size_t first, end;
} group_t;

static int add_items(void *context, fault_t *fault)
{
    const group_t *group = context;
    for (size_t i = group->first; i < group->end; i++)
        if (add_item(group->walk, &group->walk->items[i], fault) < 0)
            return fault_code(fault);
    return 0;
}

/* Groups end by the files' paths, so a new or changed file alters only its own group. */
static int add_in_groups(const walk_t *self, fault_t *fault)
{
    for (group_t group = {self}; group.end < self->count; group.first = group.end) {
        CLEANUP(buffer_free) buffer_t facts = {0};
        bool is_settled = true;
        for (int64_t bytes = 0; group.end < self->count;) {
            const item_t *item = &self->items[group.end++];
            is_settled &= stamp_add_file(&facts, item->path, &item->status, self->started);
            bytes += stream_entry_bytes(S_ISREG(item->status.st_mode) ? item->status.st_size : 0);
            if (bytes >= GROUP_BYTES_MIN &&
                stream_is_chosen(bytes_of(item->path), ENTRIES_PER_GROUP))
                break;
        }
        stamp_t stamp = stamp_of(buffer_bytes(&facts));
        if (stream_add_group(self->stream, is_settled ? &stamp : NULL, add_items, &group, fault) <
            0)
            return fault_code(fault);
    }
    return 0;
}

static int compare_times(struct timespec a, struct timespec b)
{
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static int by_age(const void *first, const void *second)
{
    const item_t *a = *(const item_t *const *)first, *b = *(const item_t *const *)second;
    int order = compare_times(a->status.st_mtim, b->status.st_mtim);
    return order != 0 ? order : strcmp(a->path, b->path);
}

/* Lists the files from the oldest on. A NUL ends each path, and another comes before a later time.
 * With times in the files' own headers, a fresh clone would share no chunk with the one before. */
static int add_times(const walk_t *self, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t order = {0};
    CLEANUP(memory_free) const item_t **files = memory_new(self->count, sizeof(item_t *));
    size_t count = 0;
    for (const item_t *item = self->items; item < self->items + self->count; item++)
        if (!S_ISDIR(item->status.st_mode))
            files[count++] = item;
    qsort(files, count, sizeof(item_t *), by_age);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_times(files[i - 1]->status.st_mtim, files[i]->status.st_mtim) != 0)
            buffer_append(&order, "", 1);
        buffer_append(&order, files[i]->path, strlen(files[i]->path) + 1);
    }
    self->stream->bytes += stream_entry_bytes((int64_t)order.size);
    return stream_add_list(self->stream, TIMES_PATH, buffer_bytes(&order), fault);
}

int folder_export(const place_t *place, char **excluded, bool for_building, stream_t *stream,
                  fault_t *fault)
{
    if (place->is_bare)
        return fault_set(fault, -EINVAL, "%s is a bare repository, with no working tree",
                         place->folder);
    CLEANUP(walk_free) walk_t self = {place->folder, excluded, for_building, stream};
    clock_gettime(CLOCK_REALTIME, &self.started);
    if (walk_folder(&self, place->folder, place->git_folder != NULL, fault) < 0)
        return fault_code(fault);
    stream->cache->is_worthwhile = self.count >= CACHED_ENTRIES_MIN;
    if ((stream->cache->is_worthwhile ? add_in_groups(&self, fault)
                                      : add_items(&(group_t){&self, 0, self.count}, fault)) < 0)
        return fault_code(fault);
    return for_building && self.count > 0 ? add_times(&self, fault) : 0;
}
