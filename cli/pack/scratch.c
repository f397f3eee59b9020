#include "pack/scratch.h"

#include <dirent.h>

#include "base/file.h"

#define EMPTY_TREE_SHA1 "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
#define EMPTY_TREE_SHA256 "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"

/* This is what `git init --bare` would make, without the process. */
static int write_layout(int at, const place_t *place, fault_t *fault)
{
    CLEANUP(memory_free) char *objects = string_format("%s/objects\n", place->git_folder);
    CLEANUP(memory_free) char *shallow = string_format("%s/shallow", place->git_folder);
    CLEANUP(memory_free)
    char *config = string_format("[core]\nrepositoryFormatVersion = 1\nbare = true\n"
                                 "[extensions]\nobjectFormat = %s\n",
                                 place->hash_name);
    const char *files[][2] = {
        {"HEAD", "ref: refs/heads/none\n"},
        {"refs/.keep", ""},
        {"objects/pack/.keep", ""},
        {"config", config},
        {"objects/info/alternates", objects},
        /* These outrank the tree's own attributes, and make an archive equal a checkout. */
        {"info/attributes", "* -export-ignore -export-subst\n"},
    };
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        if (file_make_parents(at, files[i][0], fault) < 0 ||
            file_write(at, files[i][0], O_CREAT, bytes_of(files[i][1]), fault) < 0)
            return fault_code(fault);
    return symlinkat(shallow, at, "shallow") < 0 ? fault_errno(fault, "cannot make a link") : 0;
}

int scratch_open(scratch_t *self, const place_t *place, fault_t *fault)
{
    const char *given = getenv("TMPDIR"), *parent = given && given[0] == '/' ? given : "/tmp";
    CLEANUP(memory_free) char *folder = string_format("%s/reflex-git-XXXXXX", parent);
    if (!mkdtemp(folder))
        return fault_errno(fault, "cannot make a folder in %s (TMPDIR)", parent);
    *self = (scratch_t){place, string_format("%s", folder)};
    self->git = (git_t){GIT_ISOLATED, self->folder};
    CLEANUP(fd_close) int at = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return at < 0 ? fault_errno(fault, "cannot open %s", folder) : write_layout(at, place, fault);
}

void scratch_close(scratch_t *self)
{
    if (self->folder)
        file_remove_all(self->folder);
    free(self->folder);
    *self = (scratch_t){0};
}

int scratch_write(const scratch_t *self, const char *name, bytes_t content, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", self->folder, name);
    return file_write(AT_FDCWD, path, O_CREAT | O_TRUNC, content, fault);
}

static int is_shared_index(const struct dirent *entry)
{
    return strncmp(entry->d_name, "sharedindex.", strlen("sharedindex.")) == 0;
}

int scratch_link_shared_indexes(const scratch_t *self, fault_t *fault)
{
    const char *folder = self->place->own_git_folder;
    CLEANUP(memory_free) struct dirent **found = NULL;
    int r = 0;
    for (int i = scandir(folder, &found, is_shared_index, NULL) - 1; i >= 0; i--) {
        CLEANUP(memory_free) char *theirs = string_format("%s/%s", folder, found[i]->d_name);
        CLEANUP(memory_free) char *ours = string_format("%s/%s", self->folder, found[i]->d_name);
        if (symlink(theirs, ours) < 0)
            r = fault_errno(fault, "cannot make a link");
        free(found[i]);
    }
    return r;
}

static int is_promisor(const struct dirent *entry)
{
    return string_is(strrchr(entry->d_name, '.'), ".promisor");
}

/* git marks each pack that came from the remote of a partial clone. */
static bool is_partial(const place_t *place)
{
    CLEANUP(memory_free) char *packs = string_format("%s/objects/pack", place->git_folder);
    CLEANUP(memory_free) struct dirent **marks = NULL;
    int count = scandir(packs, &marks, is_promisor, NULL);
    for (int i = 0; i < count; i++)
        free(marks[i]);
    return count > 0;
}

static bool has_files(const scratch_t *self, const char *revision, const char *prefix)
{
    CLEANUP(memory_free) char *tree = string_format("%s:%s", revision, prefix);
    CLEANUP(buffer_free) buffer_t out = {0};
    fault_t ignored;
    return git_run(self->git, GIT_ARGUMENTS("rev-list", "--objects", "--quiet", tree, "--"), &out,
                   &ignored) == 0;
}

int scratch_fetch(const scratch_t *self, const char *from, const char *to, const char *prefix,
                  fault_t *fault)
{
    if (!is_partial(self->place) ||
        (has_files(self, to, prefix) && (!from || has_files(self, from, prefix))))
        return 0;
    if (!from)
        from = string_is(self->place->hash_name, "sha1") ? EMPTY_TREE_SHA1 : EMPTY_TREE_SHA256;
    /* To count a diff's lines, git fetches its files in one request. To export a tree, it would
     * make a request for each. */
    CLEANUP(memory_free) char *objects = string_format("%s/objects", self->folder);
    CLEANUP(memory_free) char *paths = string_format(":(top,literal)%s", prefix);
    CLEANUP(buffer_free) buffer_t out = {0};
    if (git_run((git_t){GIT_TO_FETCH, self->place->folder, objects},
                GIT_ARGUMENTS("--no-replace-objects", "diff-tree", "-r", "--shortstat", from, to,
                              "--", paths),
                &out, fault) < 0)
        return fault_wrap(fault, "%s is a partial clone, and git cannot fetch the files it lacks",
                          self->place->folder);
    return 0;
}
