/* Finding a workspace, and a reflex's file in it. */
#pragma once
#include "base/payload.h"
#include "base/text.h"

/* If `folder`, a real path, lies in a workspace's reflexes/ or tests/, cuts it back to that
 * workspace. Any other folder is a place of its own. */
void workspace_climb(char *folder);

/* Whether it has a reflexes/. */
bool workspace_exists(const char *root);

/* In the order in which a name is looked for. */
typedef enum {
    FOLDER_SANDBOX,
    FOLDER_VERIFIED,
    FOLDER_QUARANTINE,
    FOLDER_COUNT,
} folder_t;

const char *workspace_folder(folder_t folder);
/* The caller frees it. */
char *workspace_path(const char *root, folder_t folder, bytes_t name);

/* The file of `name` in any of the three folders, or NULL. The caller frees it. */
char *workspace_find(const char *root, bytes_t name);
void workspace_suggest(const char *root, suggestion_t *suggestion);

typedef struct {
    char bytes[PAYLOAD_HASH_BYTES];
} file_hash_t;

/* SHA-256, as the catalog knows a source. False if the file cannot be read. */
bool workspace_hash(const char *path, file_hash_t *ret_hash);

/* Whether the file's content has this hash. */
bool workspace_file_is(const char *path, bytes_t hash);

/* A file's name without its folder and its ".py", in any letter case. */
bytes_t workspace_stem(const char *path);
bool workspace_is_python(const char *path);
