#include "pack/folder.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/file.h"
#include "pack/worktree.h"

#define NEVER_SENT ".git .hg .svn .reflex .tox .nox .mypy_cache .pytest_cache __pycache__"
/* The cell reads this entry and removes it. No path of a tree that we send begins with .git/. */
#define TIMES_PATH ".git/reflex-times"

typedef struct {
    char *path;
    mode_t mode;
    struct timespec written;
} item_t;

typedef struct {
    const char *top;
    char **excluded;
    bool for_building;
    stream_t *stream;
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
    CLEANUP(memory_free) char *marker = string_format("%s/pyvenv.cfg", entry->fts_path);
    return bytes_has_word(bytes_of(NEVER_SENT), bytes_of(entry->fts_name)) ||
           (entry->fts_info == FTS_D && access(marker, F_OK) == 0);
}

static int visit(walk_t *self, FTS *walk, FTSENT *entry, path_status_t in_git, fault_t *fault)
{
    const char *path = entry->fts_path + strlen(self->top) + 1;
    entry->fts_number = is_unwanted(self, entry);
    bool is_tracked = in_git == PATH_TRACKED || in_git == PATH_SUBMODULE;
    if (in_git == PATH_IGNORED || (entry->fts_number && !is_tracked))
        return fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return fault_set(fault, -EACCES, "cannot read %s: %s", entry->fts_path,
                         strerror(entry->fts_errno));

    const struct stat *status = entry->fts_statp;
    mode_t mode = status->st_mode;
    if (S_ISREG(mode) || S_ISLNK(mode) || (S_ISDIR(mode) && self->for_building)) {
        self->items = memory_grow(self->items, self->count, sizeof(item_t));
        self->items[self->count++] = (item_t){string_format("%s", path), mode, status->st_mtim};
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
        bool is_folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DNR;
        r = visit(self, walk, entry,
                  worktree ? worktree_find(worktree, path, is_folder) : PATH_UNTRACKED, fault);
    }
    fts_close(walk);
    return r;
}

static int add_item(const walk_t *self, const item_t *item, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", self->top, item->path);
    CLEANUP(buffer_free) buffer_t content = {0};
    if (S_ISREG(item->mode) &&
        file_read(AT_FDCWD, path, self->stream->repo_mb * MIB, &content, fault) < 0)
        return fault_code(fault);
    if (S_ISLNK(item->mode)) {
        ssize_t size = readlink(path, buffer_reserve(&content, PATH_MAX), PATH_MAX);
        if (size < 0)
            return fault_errno(fault, "cannot read the link %s", path);
        buffer_resize(&content, size);
    }
    return stream_add(self->stream, item->path, item->mode, buffer_bytes(&content), fault);
}

static int compare_times(struct timespec a, struct timespec b)
{
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static int by_age(const void *first, const void *second)
{
    const item_t *a = first, *b = second;
    int order = compare_times(a->written, b->written);
    return order != 0 ? order : strcmp(a->path, b->path);
}

/* Lists the files from the oldest on. A NUL ends each path, and another comes before a later time.
 * With times in the files' own headers, a fresh clone would share no chunk with the one before. */
static int add_times(walk_t *self, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t order = {0};
    qsort(self->items, self->count, sizeof(item_t), by_age);
    const item_t *previous = NULL;
    for (const item_t *item = self->items; item < self->items + self->count; item++) {
        if (S_ISDIR(item->mode))
            continue;
        if (previous && compare_times(previous->written, item->written) != 0)
            buffer_append(&order, "", 1);
        buffer_append(&order, item->path, strlen(item->path) + 1);
        previous = item;
    }
    return stream_add(self->stream, TIMES_PATH, S_IFREG, buffer_bytes(&order), fault);
}

int folder_export(const place_t *place, char **excluded, bool for_building, stream_t *stream,
                  fault_t *fault)
{
    if (place->is_bare)
        return fault_set(fault, -EINVAL, "%s is a bare repository, with no working tree",
                         place->folder);
    CLEANUP(walk_free) walk_t self = {place->folder, excluded, for_building, stream};
    if (walk_folder(&self, place->folder, place->git_folder != NULL, fault) < 0)
        return fault_code(fault);
    for (size_t i = 0; i < self.count; i++)
        if (add_item(&self, &self.items[i], fault) < 0)
            return fault_code(fault);
    return for_building && self.count > 0 ? add_times(&self, fault) : 0;
}
