/* A target is a reflex that a command's argument names: a file, or a version that the fleet has
 * stored. This module resolves the arguments, reads the files, and asks the catalog about names. */
#pragma once
#include "base/source_files.h"
#include "cli/session.h"

/* This paragraph opens the help of the commands that run targets. */
#define TARGETS_HELP \
    "REFLEX is a name, NAME.py, NAME@VERSION, a path, or a folder of reflexes. Ctrl-C cancels\n" \
    "what has not finished.\n\n"

typedef struct {
    char *name;
    char *path;                                       /* its file; or NULL, for a stored version */
    char *version;                                    /* of a stored reflex; NULL for the newest */
    char *environment;                                /* or NULL */
    buffer_t source, files, tests, environment_files; /* payloads */
    bool is_from_folder, is_helper;                   /* Only targets_load() uses these. */
} target_t;

typedef struct {
    target_t *items;
    size_t count;
} targets_t;

/* Resolves each word, which is a name, NAME.py, NAME@VERSION, a path or a folder, and reads the
 * sources and the files that they declare. Long sources are uploaded. */
int targets_load(targets_t *self, session_t *session, char **words, size_t count, fault_t *fault);
/* Adds a target by its name alone, for the fleet to resolve to the version that is serving. */
int targets_name(targets_t *self, const char *word, fault_t *fault);
/* Puts each target in the list `copies` times in a row. */
void targets_repeat(targets_t *self, size_t copies);
/* Adds the target's fields to the open map `out`. */
void target_pack(const target_t *self, packer_t *out);
void targets_free(targets_t *self);

/* Calls an operation of the catalog on the name or NAME@VERSION in `word`. `reason` may be NULL. */
int targets_ask(session_t *session, op_t op, const char *word, const char *reason,
                message_t **ret_reply, fault_t *fault);

/* Fetches a stored version's file, and the files that it declares. `which` is "source", or
 * "promoted" for the file with its tags rewritten. */
int targets_fetch(session_t *session, bytes_t name, bytes_t version, const char *which,
                  source_bundle_t *out, fault_t *fault);
