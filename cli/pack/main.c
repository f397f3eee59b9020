/* reflex-pack: reads a repository for the `reflex` command, whose every start would otherwise pay
 * for loading libgit2 and libarchive.
 *
 *     reflex-pack base FOLDER REVISION EXCLUDED...   a tar stream; REVISION may be empty
 *     reflex-pack working FOLDER "" EXCLUDED...      a tar stream of what is on disk
 *     reflex-pack diff FOLDER BASE HEAD              a patch
 *
 * That goes to standard output. Notes, and the reason for a failure, go to standard error. */
#include <stdio.h>
#include <unistd.h>

#include "base/settings.h"
#include "pack/folder.h"

static int pack(const settings_t *settings, char **argv, fault_t *fault)
{
    const char *mode = argv[1], *folder = argv[2], *revision = argv[3][0] ? argv[3] : "HEAD";
    CLEANUP(place_close) place_t place = {0};
    if (place_open(&place, folder, fault) < 0)
        return fault_code(fault);
    if (string_is(mode, "diff"))
        return commit_diff(&place, revision, argv[4], STDOUT_FILENO, fault);

    CLEANUP(contents_free) contents_t contents = {folder, settings->repo_mb};
    bool is_working = string_is(mode, "working");
    bool has_commit =
        argv[3][0] || (place.repository && git_repository_head_unborn(place.repository) == 0);
    int r = has_commit && !is_working ? commit_list(&place, revision, &contents, fault)
                                      : folder_list(&place, argv + 4, is_working, &contents, fault);
    if (r == 0 && contents.count == 0)
        return fault_set(fault, -EINVAL, "%s has no files to send", folder);
    return r < 0 ? r : contents_write(&contents, STDOUT_FILENO, fault);
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fputs("reflex-pack is a part of reflex, and is not run by hand.\n", stderr);
        return 2;
    }
    settings_t settings;
    fault_t fault;
    git_libgit2_init();
    int r = settings_load(&settings, &fault);
    if (r == 0)
        r = pack(&settings, argv, &fault);
    git_libgit2_shutdown();
    if (r < 0)
        fprintf(stderr, "%s\n", fault.message);
    return r < 0;
}
