#include "pack/folder.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"

#define NEVER_SENT ".git .hg .svn .reflex .tox .nox .mypy_cache .pytest_cache __pycache__"

typedef struct {
    const place_t *place;
    git_index *index; /* or NULL */
    char **excluded;
    bool for_building;
    contents_t *contents;
} walk_t;

static void walk_free(walk_t *self)
{
    git_index_free(self->index);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* `in_git` is its path in the repository, with a slash after a folder's. */
static bool is_tracked(const walk_t *self, const FTSENT *entry, const char *in_git)
{
    if (entry->fts_info == FTS_D)
        return self->index && git_index_find_prefix(NULL, self->index, in_git) == 0;
    return self->index && git_index_find(NULL, self->index, in_git) == 0;
}

static bool is_left_out(const walk_t *self, const FTSENT *entry, const char *in_git)
{
    for (char **path = self->excluded; *path; path++)
        if (string_is(*path, entry->fts_path))
            return true;
    CLEANUP(memory_free) char *marker = string_format("%s/pyvenv.cfg", entry->fts_path);
    if (bytes_has_word(bytes_of(NEVER_SENT), bytes_of(entry->fts_name)) ||
        (entry->fts_info == FTS_D && access(marker, F_OK) == 0))
        return true;
    int ignored = false;
    if (self->index)
        git_ignore_path_is_ignored(&ignored, self->place->repository, in_git);
    return ignored;
}

/* A checkout's times say nothing, and would make every fresh clone a new tree. What git does not
 * track may have been built from what it does, so that is made older. */
static int64_t time_of(const walk_t *self, const FTSENT *entry, bool tracked)
{
    if (!self->for_building || tracked || entry->fts_info == FTS_D)
        return USUAL_TIME_S;
    return self->index ? USUAL_TIME_S - 1 : entry->fts_statp->st_mtime;
}

static int visit(const walk_t *self, FTS *walk, FTSENT *entry, fault_t *fault)
{
    const char *path = entry->fts_path + strlen(self->contents->folder) + 1;
    CLEANUP(memory_free)
    char *in_git = string_format("%s%s%s", self->index ? self->place->prefix : "", path,
                                 entry->fts_info == FTS_D ? "/" : "");
    bool tracked = is_tracked(self, entry, in_git);
    if (!tracked && is_left_out(self, entry, in_git))
        return fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return fault_set(fault, -EACCES, "cannot read %s: %s", entry->fts_path,
                         strerror(entry->fts_errno));
    mode_t mode = entry->fts_statp->st_mode;
    if (!S_ISREG(mode) && !S_ISLNK(mode) && !(S_ISDIR(mode) && self->for_building))
        return 0;
    return contents_add(self->contents,
                        (item_t){string_format("%s", path), mode,
                                 S_ISREG(mode) ? entry->fts_statp->st_size : 0,
                                 time_of(self, entry, tracked)},
                        fault);
}

int folder_list(const place_t *place, char **excluded, bool for_building, contents_t *contents,
                fault_t *fault)
{
    CLEANUP(walk_free) walk_t self = {place, NULL, excluded, for_building, contents};
    if (place->repository && git_repository_is_bare(place->repository))
        return fault_set(fault, -EINVAL, "%s is a bare repository, with no working tree",
                         contents->folder);
    if (place->repository && git_repository_index(&self.index, place->repository) < 0)
        return fault_git(fault, "cannot read git's index");
    FTS *walk =
        fts_open((char *[]){(char *)contents->folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return fault_errno(fault, "cannot list %s", contents->folder);
    int r = 0;
    for (FTSENT *entry; r == 0 && (entry = fts_read(walk));)
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_info != FTS_DP)
            r = visit(&self, walk, entry, fault);
    fts_close(walk);
    return r;
}
