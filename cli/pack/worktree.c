#include "pack/worktree.h"

/* Paths in byte order, which point into git's output. */
typedef struct {
    const char **items;
    size_t count;
    size_t next; /* A walk mostly asks for the paths in their order, so this one is tried first. */
} paths_t;

struct worktree {
    git_t git;
    buffer_t tracked_output, untracked_output, ignored_output;
    paths_t tracked, submodules;
    bool knows_others;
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
    for (size_t i = 1; i < self->count; i++) {
        if (by_bytes(&self->items[i - 1], &self->items[i]) > 0) {
            qsort(self->items, self->count, sizeof(*self->items), by_bytes);
            return;
        }
    }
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

static bool paths_have(paths_t *self, const char *path)
{
    bool is_next = self->next < self->count && string_is(self->items[self->next], path);
    self->next = is_next ? self->next + 1 : paths_after(self, path);
    return self->next > 0 && string_is(self->items[self->next - 1], path);
}

static bool paths_have_below(const paths_t *self, const char *folder)
{
    size_t after = paths_after(self, folder);
    return after < self->count && strncmp(self->items[after], folder, strlen(folder)) == 0;
}

static void paths_take_lines(paths_t *self, const buffer_t *output)
{
    for (bytes_t rest = buffer_bytes(output), line; bytes_split(&rest, '\0', &line);)
        paths_add(self, line.data);
    paths_sort(self);
}

/* A line is "MODE ID STAGE\tPATH". */
static void take_tracked(worktree_t *self, const char *line)
{
    const char *tab = strchr(line, '\t');
    if (tab)
        paths_add(strncmp(line, "160000", 6) == 0 ? &self->submodules : &self->tracked, tab + 1);
}

int worktree_new(const char *folder, worktree_t **ret_worktree, fault_t *fault)
{
    CLEANUP(worktree_destroy) worktree_t *self = memory_new(1, sizeof(*self));
    self->git = (git_t){GIT_TO_READ, folder};
    buffer_t *output = &self->tracked_output;
    if (git_run(self->git, GIT_ARGUMENTS("ls-files", "-z", "--stage"), output, fault) < 0)
        return fault_wrap(fault, "cannot list the files of %s", folder);
    for (bytes_t rest = buffer_bytes(output), line; bytes_split(&rest, '\0', &line);)
        take_tracked(self, line.data);
    paths_sort(&self->tracked);
    paths_sort(&self->submodules);
    *ret_worktree = self;
    self = NULL;
    return 0;
}

void worktree_destroy(worktree_t **self_p)
{
    worktree_t *self = *self_p;
    if (!self)
        return;
    buffer_free(&self->tracked_output);
    buffer_free(&self->untracked_output);
    buffer_free(&self->ignored_output);
    free(self->tracked.items);
    free(self->submodules.items);
    free(self->untracked.items);
    free(self->ignored.items);
    free(self);
    *self_p = NULL;
}

path_status_t worktree_find_tracked(worktree_t *self, const char *path, bool is_folder)
{
    if (!is_folder)
        return paths_have(&self->tracked, path) || paths_have(&self->submodules, path)
                   ? PATH_TRACKED
                   : PATH_UNTRACKED;
    if (paths_have(&self->submodules, path))
        return PATH_SUBMODULE;
    CLEANUP(memory_free) char *folder = string_format("%s/", path);
    return paths_have_below(&self->tracked, folder) || paths_have_below(&self->submodules, folder)
               ? PATH_TRACKED
               : PATH_UNTRACKED;
}

static int list_others(worktree_t *self, fault_t *fault)
{
    CLEANUP(git_process_free) git_process_t ignoring = GIT_PROCESS_NONE;
    if (git_start(self->git,
                  GIT_ARGUMENTS("ls-files", "-z", "--others", "--ignored", "--directory",
                                "--exclude-standard"),
                  &ignoring, fault) < 0 ||
        git_run(self->git, GIT_ARGUMENTS("ls-files", "-z", "--others", "--exclude-standard"),
                &self->untracked_output, fault) < 0 ||
        git_finish(&ignoring, &self->ignored_output, fault) < 0)
        return fault_wrap(fault, "cannot list the files of %s", self->git.folder);
    paths_take_lines(&self->untracked, &self->untracked_output);
    paths_take_lines(&self->ignored, &self->ignored_output);
    self->knows_others = true;
    return 0;
}

static path_status_t find_other(worktree_t *self, const char *path, bool is_folder)
{
    if (!is_folder)
        return paths_have(&self->untracked, path) ? PATH_UNTRACKED : PATH_IGNORED;
    CLEANUP(memory_free) char *folder = string_format("%s/", path);
    if (paths_have(&self->untracked, folder))
        return PATH_REPOSITORY;
    /* git also lists a folder that merely has nothing but ignored files, and then lists those. */
    bool is_ignored = paths_have(&self->ignored, folder) &&
                      !paths_have_below(&self->ignored, folder) &&
                      !paths_have_below(&self->untracked, folder);
    return is_ignored ? PATH_IGNORED : PATH_UNTRACKED;
}

int worktree_find_other(worktree_t *self, const char *path, bool is_folder,
                        path_status_t *ret_status, fault_t *fault)
{
    if (!self->knows_others && list_others(self, fault) < 0)
        return fault_code(fault);
    *ret_status = find_other(self, path, is_folder);
    return 0;
}
