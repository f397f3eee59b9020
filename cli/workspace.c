#include "cli/workspace.h"

#include <dirent.h>
#include <sodium.h>
#include <stdio.h>

#include "base/file.h"
#include "base/payload.h"
#include "cli/view/terminal.h"

#define SANDBOX "reflexes/sandbox"
#define QUARANTINE "reflexes/sandbox/quarantine"

/* In the order in which a name is looked for. */
static const char *const folders[] = {SANDBOX, "reflexes/verified", QUARANTINE};

static char *path_in(const char *root, const char *folder, bytes_t name)
{
    return string_format("%s/%s/%.*s.py", root, folder, BYTES_FORMAT(name));
}

bool workspace_is_python(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".py") == 0;
}

bytes_t workspace_stem(const char *path)
{
    const char *slash = strrchr(path, '/');
    bytes_t name = bytes_of(slash ? slash + 1 : path);
    return workspace_is_python(name.data) ? bytes_slice(name, 0, name.size - strlen(".py")) : name;
}

char *workspace_find(const char *root, bytes_t name)
{
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        char *path = path_in(root, folders[i], name);
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

void workspace_suggest(const char *root, suggestion_t *suggestion)
{
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        CLEANUP(memory_free) char *path = string_format("%s/%s", root, folders[i]);
        DIR *folder = opendir(path);
        if (!folder)
            continue;
        for (struct dirent *entry; (entry = readdir(folder));)
            if (workspace_is_python(entry->d_name))
                suggestion_offer(suggestion, workspace_stem(entry->d_name));
        closedir(folder);
    }
}

static bool has_hash(const char *path, bytes_t hash)
{
    fault_t unused;
    CLEANUP(buffer_free) buffer_t content = {0};
    if (file_read(AT_FDCWD, path, PAYLOAD_VALUE_MAX, &content, &unused) < 0)
        return false;
    char actual[crypto_hash_sha256_BYTES];
    crypto_hash_sha256((unsigned char *)actual, (unsigned char *)content.data, content.size);
    return bytes_equal(hash, (bytes_t){actual, sizeof(actual)});
}

void workspace_place(const char *root, bytes_t name, bytes_t state, bytes_t hash)
{
    bool inwards = bytes_is(state, "quarantined");
    if (!inwards && !bytes_is(state, "sandbox"))
        return;
    CLEANUP(memory_free) char *from = path_in(root, inwards ? SANDBOX : QUARANTINE, name);
    if (!has_hash(from, hash))
        return;
    CLEANUP(memory_free) char *to = path_in(root, inwards ? QUARANTINE : SANDBOX, name);
    fault_t unused; /* the rename reports it */
    file_make_parents(AT_FDCWD, to, &unused);
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        terminal_note("moved %.*s.py to %s/", BYTES_FORMAT(name), inwards ? QUARANTINE : SANDBOX);
    else
        terminal_note("could not move %s to %s: %s", from, to, strerror(errno));
}
