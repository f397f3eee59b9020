/* The files of a workspace. The database holds the truth; these follow it. */
#pragma once
#include "base/text.h"

/* The file of `name` in any of the three folders, or NULL. The caller frees it. */
char *workspace_find(const char *root, bytes_t name);
void workspace_suggest(const char *root, suggestion_t *suggestion);

/* Moves a reflex's file into or out of the quarantine folder, as `state` says, provided that the
 * file is that version (`hash`). Tells the user. */
void workspace_place(const char *root, bytes_t name, bytes_t state, bytes_t hash);

/* A file's name without its folder and its ".py", in any letter case. */
bytes_t workspace_stem(const char *path);
bool workspace_is_python(const char *path);
