#include "pack/commit.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

int place_open(place_t *self, const char *folder, fault_t *fault)
{
    /* libgit2 runs nothing that a repository configures, so whose it is does not matter. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, (const char *[]){"worktreeconfig", "partialclone"},
                     (size_t)2);
    int r = git_repository_open_ext(&self->repository, folder, 0, NULL);
    if (r < 0)
        return r == GIT_ENOTFOUND ? 0
                                  : fault_git(fault, "cannot open the repository of %s", folder);

    const char *top = git_repository_workdir(self->repository);
    bool is_below = top && strlen(folder) > strlen(top) && strncmp(folder, top, strlen(top)) == 0;
    self->prefix = string_format("%s%s", is_below ? folder + strlen(top) : "", is_below ? "/" : "");
    git_index *index = NULL;
    if (is_below && git_repository_index(&index, self->repository) == 0 &&
        git_index_find_prefix(NULL, index, self->prefix) < 0) {
        git_index_free(index);
        place_close(self);
        return 0;
    }
    git_index_free(index);
    return 0;
}

void place_close(place_t *self)
{
    git_repository_free(self->repository);
    free(self->prefix);
    *self = (place_t){0};
}

static void free_object(git_object **object)
{
    git_object_free(*object);
}

static int find_tree(const place_t *place, const char *revision, git_object **ret_tree,
                     fault_t *fault)
{
    CLEANUP(free_object) git_object *named = NULL;
    CLEANUP(free_object) git_object *top = NULL;
    if (!place->repository)
        return fault_set(fault, -EINVAL, "--repo is a plain folder, which has no revision '%s'",
                         revision);
    if (git_revparse_single(&named, place->repository, revision) < 0 ||
        git_object_peel(&top, named, GIT_OBJECT_TREE) < 0)
        return fault_git(fault, "cannot find the revision '%s'", revision);
    if ((place->prefix[0] ? git_object_lookup_bypath(ret_tree, top, place->prefix, GIT_OBJECT_TREE)
                          : git_object_dup(ret_tree, top)) < 0)
        return fault_set(fault, -ENOENT, "the revision '%s' has no folder %s", revision,
                         place->prefix);
    return 0;
}

/* Where a tree is: in which repository, by what path in that, and by what path in what is sent. */
typedef struct {
    git_repository *repository;
    const char *inside, *sent;
} whereabouts_t;

static int list_tree(whereabouts_t at, const git_tree *tree, contents_t *contents, fault_t *fault);

static int list_submodule(whereabouts_t at, const git_oid *commit, contents_t *contents,
                          fault_t *fault)
{
    const char *top = git_repository_workdir(at.repository);
    CLEANUP(memory_free) char *folder = string_format("%s%s", top ? top : "/dev/null/", at.inside);
    CLEANUP(free_object) git_object *named = NULL;
    CLEANUP(free_object) git_object *tree = NULL;
    git_repository *own = NULL;
    int r = git_repository_open_ext(&own, folder, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL);
    contents->submodules =
        memory_grow(contents->submodules, contents->submodule_count, sizeof(own));
    contents->submodules[contents->submodule_count++] = own;
    if (r == 0 && git_object_lookup(&named, own, commit, GIT_OBJECT_COMMIT) == 0 &&
        git_object_peel(&tree, named, GIT_OBJECT_TREE) == 0)
        return list_tree((whereabouts_t){own, "", at.sent}, (const git_tree *)tree, contents,
                         fault);
    fprintf(stderr, "the submodule %s is left empty; `git submodule update --init` fetches it\n",
            at.sent);
    return contents_add(contents, (item_t){string_format("%s", at.sent), S_IFDIR, 0, USUAL_TIME_S},
                        fault);
}

static int list_blob(whereabouts_t at, const git_tree_entry *entry, contents_t *contents,
                     fault_t *fault)
{
    git_odb *objects = NULL;
    git_object_t type;
    size_t size = 0;
    int r = git_repository_odb(&objects, at.repository);
    if (r == 0)
        r = git_odb_read_header(&size, &type, objects, git_tree_entry_id(entry));
    git_odb_free(objects);
    if (r < 0)
        return fault_git(fault, "cannot read %s%s", at.sent, git_tree_entry_name(entry));
    return contents_add(contents,
                        (item_t){string_format("%s%s", at.sent, git_tree_entry_name(entry)),
                                 git_tree_entry_filemode(entry), (int64_t)size, USUAL_TIME_S,
                                 at.repository, *git_tree_entry_id(entry)},
                        fault);
}

static int list_entry(whereabouts_t at, const git_tree_entry *entry, contents_t *contents,
                      fault_t *fault)
{
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB)
        return list_blob(at, entry, contents, fault);
    CLEANUP(memory_free)
    char *inside = string_format("%s%s/", at.inside, git_tree_entry_name(entry));
    CLEANUP(memory_free) char *sent = string_format("%s%s/", at.sent, git_tree_entry_name(entry));
    whereabouts_t below = {at.repository, inside, sent};
    if (git_tree_entry_type(entry) == GIT_OBJECT_COMMIT)
        return list_submodule(below, git_tree_entry_id(entry), contents, fault);
    CLEANUP(free_object) git_object *tree = NULL;
    if (git_tree_entry_to_object(&tree, at.repository, entry) < 0)
        return fault_git(fault, "cannot read %s", sent);
    return list_tree(below, (const git_tree *)tree, contents, fault);
}

static int list_tree(whereabouts_t at, const git_tree *tree, contents_t *contents, fault_t *fault)
{
    for (size_t i = 0; i < git_tree_entrycount(tree); i++)
        if (list_entry(at, git_tree_entry_byindex(tree, i), contents, fault) < 0)
            return fault_code(fault);
    return 0;
}

int commit_list(const place_t *place, const char *revision, contents_t *contents, fault_t *fault)
{
    CLEANUP(free_object) git_object *tree = NULL;
    if (find_tree(place, revision, &tree, fault) < 0)
        return fault_code(fault);
    return list_tree((whereabouts_t){place->repository, place->prefix, ""}, (const git_tree *)tree,
                     contents, fault);
}

int commit_diff(const place_t *place, const char *base, const char *head, int fd, fault_t *fault)
{
    CLEANUP(free_object) git_object *old = NULL;
    CLEANUP(free_object) git_object *new = NULL;
    if (find_tree(place, base, &old, fault) < 0 || find_tree(place, head, &new, fault) < 0)
        return fault_code(fault);
    if (git_oid_equal(git_object_id(old), git_object_id(new)))
        return fault_set(fault, -EINVAL,
                         "%s and %s have the same files; name the earlier one with --base", base,
                         head);

    /* The prefixes are given, or else the user's configuration would choose them. */
    git_diff_options options = GIT_DIFF_OPTIONS_INIT;
    git_diff_find_options renames = GIT_DIFF_FIND_OPTIONS_INIT;
    options.flags = GIT_DIFF_SHOW_BINARY;
    options.old_prefix = "a/";
    options.new_prefix = "b/";
    renames.flags = GIT_DIFF_FIND_RENAMES;
    git_diff *diff = NULL;
    CLEANUP(git_buf_dispose) git_buf text = {0};
    bool made = git_diff_tree_to_tree(&diff, place->repository, (git_tree *)old, (git_tree *)new,
                                      &options) == 0 &&
                git_diff_find_similar(diff, &renames) == 0 &&
                git_diff_to_buf(&text, diff, GIT_DIFF_FORMAT_PATCH) == 0;
    git_diff_free(diff);
    if (!made)
        return fault_git(fault, "cannot compare %s with %s", base, head);
    int r = fd_write_all(fd, (bytes_t){text.ptr, text.size});
    return r < 0 ? fault_set(fault, r, "cannot write the patch: %s", strerror(-r)) : 0;
}
