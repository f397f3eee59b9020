/* The reflexes that a command's arguments name. */
#pragma once
#include "cli/session.h"

/* This paragraph opens the help of the commands that run targets. */
#define TARGETS_HELP \
    "REFLEX is a name, NAME.py, NAME@VERSION, a path, or a folder of reflexes. Ctrl-C cancels\n" \
    "what has not finished.\n\n"

typedef struct {
    char *name;
    char *path;                                /* its file; or NULL, for a stored version */
    char *version;                             /* of a stored one; NULL for the newest */
    char *environment;                         /* or NULL */
    buffer_t source, tests, environment_files; /* payloads */
} target_t;

typedef struct {
    target_t *items;
    size_t count;
} targets_t;

/* Each word is a name, NAME.py, NAME@VERSION, a path or a folder. Long sources are uploaded. */
int targets_load(targets_t *self, session_t *session, char **words, size_t count, fault_t *fault);
/* By name alone, which the fleet will resolve. */
int targets_name(targets_t *self, const char *word, fault_t *fault);
/* Puts each target in the list `copies` times in a row. */
void targets_repeat(targets_t *self, size_t copies);
/* Into the map that is open. */
void target_pack(const target_t *self, packer_t *out);
void targets_free(targets_t *self);

/* An operation of the catalog on the name or NAME@VERSION in `word`. `reason` may be NULL. */
int targets_ask(session_t *session, op_t op, const char *word, const char *reason,
                message_t **ret_reply, fault_t *fault);

/* A stored version's file. `which` is "source", or "promoted" for the one with its tags rewritten.
 */
int targets_fetch(session_t *session, bytes_t name, bytes_t version, const char *which,
                  buffer_t *out, fault_t *fault);
