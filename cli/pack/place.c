#include "pack/place.h"

#include <stdio.h>
#include <unistd.h>

static char *next_line(bytes_t *rest)
{
    bytes_t line;
    return bytes_split(rest, '\n', &line) ? bytes_string(line) : NULL;
}

int place_open(place_t *self, const char *folder, const char *revision, fault_t *fault)
{
    git_t git = {GIT_TO_READ, folder};
    CLEANUP(buffer_free) buffer_t out = {0};
    self->folder = folder;
    int r = git_run(git,
                    GIT_ARGUMENTS("rev-parse", "--is-inside-work-tree", "--show-object-format",
                                  "--show-prefix", "--path-format=absolute", "--git-common-dir",
                                  "--git-dir", "--verify", "--quiet", "--end-of-options", revision),
                    &out, fault);
    if (r == -EINVAL && strstr(fault->message, "not a git repository (or any"))
        return 0;
    if (r < 0 && r != GIT_SAID_NO)
        return fault_wrap(fault, "cannot read '%s' in the repository of %s", revision, folder);

    bytes_t rest = buffer_bytes(&out);
    CLEANUP(memory_free) char *has_working_tree = next_line(&rest);
    self->is_bare = !string_is(has_working_tree, "true");
    self->hash_name = next_line(&rest);
    self->prefix = next_line(&rest);
    self->git_folder = next_line(&rest);
    self->own_git_folder = next_line(&rest);
    self->id = r == 0 ? next_line(&rest) : NULL;
    if (!self->own_git_folder || (r == 0 && rest.size > 0))
        return fault_set(fault, -EINVAL,
                         "cannot tell where the repository of %s is; git must be 2.39 or later, "
                         "and the path must have no line break",
                         folder);
    if (!self->prefix[0])
        return 0;

    CLEANUP(buffer_free) buffer_t tracked = {0};
    if (git_run(git, GIT_ARGUMENTS("ls-files", "-z"), &tracked, fault) < 0)
        return fault_wrap(fault, "cannot list the files of %s", folder);
    if (tracked.size == 0)
        place_close(self);
    return 0;
}

void place_close(place_t *self)
{
    free(self->git_folder);
    free(self->own_git_folder);
    free(self->hash_name);
    free(self->prefix);
    free(self->id);
    *self = (place_t){self->folder};
}

int place_check_revision(const place_t *self, const char *revision, fault_t *fault)
{
    if (!self->git_folder)
        return fault_set(fault, -EINVAL, "--repo is a plain folder, which has no revision '%s'",
                         revision);
    return self->id ? 0
                    : fault_set(fault, -EINVAL, "cannot find the revision '%s' in %s", revision,
                                self->folder);
}

bool place_is_top(const char *folder)
{
    CLEANUP(memory_free) char *marker = string_format("%s/.git", folder);
    return access(marker, F_OK) == 0;
}

void place_note_empty(const char *path)
{
    fprintf(stderr, "the submodule %s is left empty; `git submodule update --init` fetches it\n",
            path);
}
