/* The files that a reflex declares lie beside its file. Several reflexes may share those, each in a
 * state of its own, so the copies that the command writes go into a folder for one reflex: NAME.py
 * has NAME.files/. Where that folder exists, it stands for "beside".
 *
 * This module finds, reads and writes those files. It asks the fleet nothing. */
#pragma once
#include "base/source_files.h"
#include "proto/wire.h"

/* In each function, `path` is that of a reflex's file. The caller frees a path that is returned. */

/* Returns the path of NAME.files, which need not exist. */
char *beside_own_folder(const char *path);
/* Returns the folder in which the reflex's files are looked for. */
char *beside_folder(const char *path);

/* Adds the file `inside` of `folder` to `files`. Returns -ENOENT if it is not there, and another
 * error if it is no regular file, or if a link leads out of the folder. */
int beside_read(const char *folder, const char *inside, source_files_t *files, fault_t *fault);

/* Whether a line of the source starts as a declaration of `files` does. This is only a search of
 * the text, which spares most reflexes a question to the fleet. */
bool beside_may_be_declared(bytes_t source);
/* The same, for the file at `path`. */
bool beside_may_be_declared_in(const char *path);

/* `versions` are items of a reflex's history. Returns the one whose content is at `path` and beside
 * it, or NULL. `ret_is_promoted` says whether that is the content as its promotion rewrote it, and
 * may be NULL. */
wire_t *beside_find_version(const char *path, wire_t *const *versions, size_t count,
                            bool *ret_is_promoted);

/* Returns the path of the first of the files that `folder` has with other content, or NULL. */
const char *beside_find_clash(const char *folder, const source_files_t *files);
/* Whether `folder` has each of the files, with the same content. */
bool beside_has_all(const char *folder, const source_files_t *files);

/* Writes the files into `folder`, except for those that exist. */
int beside_write(const char *folder, const source_files_t *files, fault_t *fault);
/* Removes the version's files from NAME.files, and then each folder that this has emptied. */
void beside_remove(const char *path, wire_t *version);
