#include "pack/worktree.h"

/* Paths in byte order, which point into git's output. */
typedef struct {
    const char **items;
    size_t count;
} paths_t;

struct worktree {
    buffer_t kept_output, ignored_output;
    paths_t tracked, submodules;
    paths_t untracked, ignored; /* A folder's path ends with a slash. */
};

static void paths_add(paths_t *self, const char *path)
{
    self->items = memory_grow(self->items, self->count, sizeof(path));
    self->items[self->count++] = path;
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void paths_sort(paths_t *self)
{
    if (self->count > 0)
        qsort(self->items, self->count, sizeof(*self->items), by_bytes);
}

/* Returns the index of the first path that sorts after `path`. */
static size_t paths_after(const paths_t *self, const char *path)
{
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(self->items[middle], path) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool paths_have(const paths_t *self, const char *path)
{
    size_t after = paths_after(self, path);
    return after > 0 && string_is(self->items[after - 1], path);
}

static bool paths_have_below(const paths_t *self, const char *folder)
{
    size_t after = paths_after(self, folder);
    return after < self->count && strncmp(self->items[after], folder, strlen(folder)) == 0;
}

/* A line is "? PATH" for an untracked file, and otherwise "TAG MODE ID STAGE\tPATH". */
static void take_kept(worktree_t *self, const char *line)
{
    const char *tab = strchr(line, '\t');
    if (line[0] == '?')
        paths_add(&self->untracked, line + 2);
    else if (tab)
        paths_add(strncmp(line + 2, "160000", 6) == 0 ? &self->submodules : &self->tracked,
                  tab + 1);
}

int worktree_new(const char *folder, worktree_t **ret_worktree, fault_t *fault)
{
    CLEANUP(worktree_destroy) worktree_t *self = memory_new(1, sizeof(*self));
    git_t git = {GIT_TO_READ, folder};
    CLEANUP(git_process_free) git_process_t ignoring = GIT_PROCESS_NONE;
    if (git_start(git,
                  GIT_ARGUMENTS("ls-files", "-z", "--others", "--ignored", "--directory",
                                "--exclude-standard"),
                  &ignoring, fault) < 0 ||
        git_run(git,
                GIT_ARGUMENTS("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"),
                &self->kept_output, fault) < 0 ||
        git_finish(&ignoring, &self->ignored_output, fault) < 0)
        return fault_wrap(fault, "cannot list the files of %s", folder);
    for (bytes_t rest = buffer_bytes(&self->kept_output), line; bytes_split(&rest, '\0', &line);)
        take_kept(self, line.data);
    for (bytes_t rest = buffer_bytes(&self->ignored_output), line; bytes_split(&rest, '\0', &line);)
        paths_add(&self->ignored, line.data);
    paths_sort(&self->tracked);
    paths_sort(&self->submodules);
    paths_sort(&self->untracked);
    paths_sort(&self->ignored);
    *ret_worktree = self;
    self = NULL;
    return 0;
}

void worktree_destroy(worktree_t **self_p)
{
    worktree_t *self = *self_p;
    if (!self)
        return;
    buffer_free(&self->kept_output);
    buffer_free(&self->ignored_output);
    free(self->tracked.items);
    free(self->submodules.items);
    free(self->untracked.items);
    free(self->ignored.items);
    free(self);
    *self_p = NULL;
}

path_status_t worktree_find(const worktree_t *self, const char *path, bool is_folder)
{
    if (!is_folder) {
        if (paths_have(&self->tracked, path) || paths_have(&self->submodules, path))
            return PATH_TRACKED;
        return paths_have(&self->untracked, path) ? PATH_UNTRACKED : PATH_IGNORED;
    }
    CLEANUP(memory_free) char *folder = string_format("%s/", path);
    if (paths_have(&self->submodules, path))
        return PATH_SUBMODULE;
    if (paths_have_below(&self->tracked, folder) || paths_have_below(&self->submodules, folder))
        return PATH_TRACKED;
    if (paths_have(&self->untracked, folder))
        return PATH_REPOSITORY;
    /* git also lists a folder that merely has nothing but ignored files, and then lists those. */
    bool is_ignored = paths_have(&self->ignored, folder) &&
                      !paths_have_below(&self->ignored, folder) &&
                      !paths_have_below(&self->untracked, folder);
    return is_ignored ? PATH_IGNORED : PATH_UNTRACKED;
}
