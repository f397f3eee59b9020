#include "cli/workspace/workspace.h"

#include <dirent.h>
#include <sodium.h>

#include "base/file.h"

#define SANDBOX "reflexes/sandbox"

static const char *const folders[FOLDER_COUNT] = {SANDBOX, "reflexes/verified",
                                                  SANDBOX "/quarantine"};

const char *workspace_folder(folder_t folder)
{
    return folders[folder];
}

char *workspace_path(const char *root, folder_t folder, bytes_t name)
{
    return string_format("%s/%s/%.*s.py", root, folders[folder], BYTES_FORMAT(name));
}

bool workspace_exists(const char *root)
{
    CLEANUP(memory_free) char *path = string_format("%s/reflexes/", root);
    return access(path, F_OK) == 0;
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
    CLEANUP(memory_free) char *root = bytes_string(folder);
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        CLEANUP(memory_free) char *path = string_format("%s/%s", root, folders[i]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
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
    for (folder_t folder = 0; folder < FOLDER_COUNT; folder++) {
        char *path = workspace_path(root, folder, name);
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

bool workspace_file_is(const char *path, bytes_t hash)
{
    file_hash_t actual;
    return workspace_hash(path, &actual) &&
           bytes_equal(hash, (bytes_t){actual.bytes, sizeof(actual.bytes)});
}
