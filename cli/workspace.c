#include "cli/workspace.h"

#include <dirent.h>
#include <sodium.h>
#include <stdio.h>

#include "base/file.h"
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

static bool is_workspace(bytes_t folder)
{
    CLEANUP(memory_free) char *path = string_format("%.*s/" SANDBOX, BYTES_FORMAT(folder));
    return access(path, F_OK) == 0;
}

void workspace_climb(char *folder)
{
    if (is_workspace(bytes_of(folder)))
        return;
    for (char *slash = folder + strlen(folder);
         (slash = memrchr(folder, '/', slash - folder)) > folder;) {
        bytes_t part = {slash + 1, strcspn(slash + 1, "/")};
        if ((bytes_is(part, "reflexes") || bytes_is(part, "tests")) &&
            is_workspace((bytes_t){folder, slash - folder})) {
            *slash = '\0';
            return;
        }
    }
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

bool workspace_hash(const char *path, file_hash_t *ret_hash)
{
    fault_t unused;
    CLEANUP(buffer_free) buffer_t content = {0};
    if (file_read(AT_FDCWD, path, PAYLOAD_VALUE_MAX, &content, &unused) < 0)
        return false;
    crypto_hash_sha256((unsigned char *)ret_hash->bytes, (unsigned char *)content.data,
                       content.size);
    return true;
}

static int move(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

/* An earlier quarantined file of the same name is kept, as NAME.py.1 and so on. */
static void set_aside(const char *path)
{
    for (int number = 1;; number++) {
        CLEANUP(memory_free) char *aside = string_format("%s.%d", path, number);
        if (move(path, aside) == 0 || errno != EEXIST)
            return;
    }
}

void workspace_place(const char *root, bytes_t name, bytes_t state, bytes_t hash)
{
    bool inwards = bytes_is(state, "quarantined");
    if (!inwards && !bytes_is(state, "sandbox"))
        return;
    CLEANUP(memory_free) char *from = path_in(root, inwards ? SANDBOX : QUARANTINE, name);
    file_hash_t actual;
    if (!workspace_hash(from, &actual) ||
        !bytes_equal(hash, (bytes_t){actual.bytes, sizeof(actual.bytes)}))
        return;
    CLEANUP(memory_free) char *to = path_in(root, inwards ? QUARANTINE : SANDBOX, name);
    fault_t unused; /* the rename reports it */
    file_make_parents(AT_FDCWD, to, &unused);
    if (inwards)
        set_aside(to);
    if (move(from, to) == 0)
        terminal_note("moved %.*s.py to %s/", BYTES_FORMAT(name), inwards ? QUARANTINE : SANDBOX);
    else if (errno != EEXIST) /* the sandbox has a newer file of that name */
        terminal_note("could not move %s to %s: %s", from, to, strerror(errno));
}
