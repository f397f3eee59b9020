/* A workspace is the user's folder of reflexes and their tests. This module finds the workspace and
 * a reflex's file in it. It only reads, and asks the fleet nothing. */
#pragma once
#include "base/payload.h"
#include "base/text.h"

/* If `folder`, a real path, lies in a workspace's reflexes/ or tests/, shortens it to the path of
 * that workspace. Any other folder is left as it is. */
void workspace_climb(char *folder);

/* Whether the folder `root` has a reflexes/ in it. */
bool workspace_exists(const char *root);

/* The folders that may hold a reflex's file, in the order in which they are searched. */
typedef enum {
    FOLDER_SANDBOX,
    FOLDER_VERIFIED,
    FOLDER_QUARANTINE,
    FOLDER_COUNT,
} folder_t;

const char *workspace_folder(folder_t folder);
/* Returns the path that the reflex's file has in this folder. The caller frees it. */
char *workspace_path(const char *root, folder_t folder, bytes_t name);

/* Returns the path of the reflex's file in any of the three folders, or NULL. The caller frees
 * it. */
char *workspace_find(const char *root, bytes_t name);
/* Offers the name of each reflex in the workspace, for a "did you mean". */
void workspace_suggest(const char *root, suggestion_t *suggestion);

typedef struct {
    char bytes[PAYLOAD_HASH_BYTES];
} file_hash_t;

/* Gives the file's SHA-256, by which the catalog knows a source. Returns false if the file cannot
 * be read. */
bool workspace_hash(const char *path, file_hash_t *ret_hash);

/* Whether the file's content has this hash. */
bool workspace_file_is(const char *path, bytes_t hash);

/* Returns a file's name without its folder and its ".py", which may be in either letter case. */
bytes_t workspace_stem(const char *path);
bool workspace_is_python(const char *path);
