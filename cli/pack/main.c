/* reflex-pack: reads a repository for the `reflex` command, whose every start would otherwise pay
 * for loading libarchive. The git program lists, exports and compares the trees.
 *
 *     reflex-pack base FOLDER REVISION EXCLUDED...   a tar stream; REVISION may be empty
 *     reflex-pack working FOLDER "" EXCLUDED...      a tar stream of what is on disk
 *     reflex-pack afresh FOLDER "" EXCLUDED...       the same, with nothing from the cache
 *     reflex-pack diff FOLDER BASE HEAD              a patch
 *
 * That goes to standard output, a tar stream as its chunks. Notes, and the reason for a failure, go
 * to standard error. */
#include <signal.h>
#include <sodium.h>
#include <stdio.h>

#include "base/file.h"
#include "base/settings.h"
#include "pack/branch.h"
#include "pack/commit.h"
#include "pack/folder.h"
#include "pack/history.h"

static int write_diff(const place_t *place, const char *base, const char *head, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t diff = {0};
    if (branch_diff(place, base, head, &diff, fault) < 0)
        return fault_code(fault);
    int r = fd_write_all(STDOUT_FILENO, buffer_bytes(&diff));
    return r < 0 ? fault_set(fault, r, "cannot write the patch: %s", strerror(-r)) : 0;
}

static int pack(const settings_t *settings, char **argv, fault_t *fault)
{
    const char *mode = argv[1], *folder = argv[2], *revision = argv[3][0] ? argv[3] : "HEAD";
    CLEANUP(place_close) place_t place = {0};
    if (place_open(&place, folder, revision, fault) < 0)
        return fault_code(fault);
    if (string_is(mode, "diff"))
        return write_diff(&place, revision, argv[4], fault);

    bool is_afresh = string_is(mode, "afresh"),
         is_working = is_afresh || string_is(mode, "working");
    bool is_on_disk = is_working || !(argv[3][0] || place.id);
    CLEANUP(cache_free) cache_t cache = {0};
    CLEANUP(stream_free) stream_t stream = {0};
    if (is_working)
        cache_open(&cache, folder, is_afresh);
    if (stream_open(&stream, STDOUT_FILENO, settings->repo_mb, &cache, fault) < 0)
        return fault_code(fault);
    CLEANUP(history_destroy)
    history_t *history = history_start(&place, revision, is_on_disk, &cache);
    int r = is_on_disk ? folder_export(&place, argv + 4, is_working, &stream, fault)
                       : commit_export(&place, revision, &stream, fault);
    if (r == 0 && stream.count == 0)
        return fault_set(fault, -EINVAL, "%s has no files to send", folder);
    if (r < 0 || history_add(history, &stream, fault) < 0 || stream_finish(&stream, fault) < 0)
        return fault_code(fault);
    cache_save(&cache);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fputs("reflex-pack is a part of reflex, and is not run by hand.\n", stderr);
        return 2;
    }
    settings_t settings;
    fault_t fault;
    /* If the command stops reading, a write fails, and the scratch repository is still removed. */
    signal(SIGPIPE, SIG_IGN);
    int r = sodium_init() < 0 ? fault_set(&fault, -EIO, "cannot start libsodium")
                              : settings_load(&settings, &fault);
    if (r == 0)
        r = pack(&settings, argv, &fault);
    if (r < 0)
        fprintf(stderr, "%s\n", fault.message);
    return r < 0;
}
