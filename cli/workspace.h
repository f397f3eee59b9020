/* The files of a workspace. The database holds the truth; these follow it. */
#pragma once
#include "base/payload.h"
#include "base/text.h"

/* If `folder`, a real path, lies in a workspace's reflexes/ or tests/, cuts it back to that
 * workspace. Any other folder is a place of its own. */
void workspace_climb(char *folder);

/* The file of `name` in any of the three folders, or NULL. The caller frees it. */
char *workspace_find(const char *root, bytes_t name);
void workspace_suggest(const char *root, suggestion_t *suggestion);

typedef struct {
    char bytes[PAYLOAD_HASH_BYTES];
} file_hash_t;

/* SHA-256, as the catalog knows a source. False if the file cannot be read. */
bool workspace_hash(const char *path, file_hash_t *ret_hash);

/* Moves a reflex's file into or out of the quarantine folder, as `state` says, provided that the
 * file is that version (`hash`). Tells the user. */
void workspace_place(const char *root, bytes_t name, bytes_t state, bytes_t hash);

/* A file's name without its folder and its ".py", in any letter case. */
bytes_t workspace_stem(const char *path);
bool workspace_is_python(const char *path);
