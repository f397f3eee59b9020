/* The reflexes that a command's arguments name. */
#pragma once
#include "cli/session.h"

typedef struct {
    char *name;
    char *path;             /* its file; or NULL, for a stored version */
    char *version;          /* of a stored one; NULL for the newest */
    buffer_t source, tests; /* payloads */
} target_t;

typedef struct {
    target_t *items;
    size_t count;
} targets_t;

/* Each word is a name, NAME.py, NAME@VERSION, a path or a folder. Long sources are uploaded. */
int targets_load(targets_t *self, session_t *session, char **words, size_t count, fault_t *fault);
void targets_free(targets_t *self);

/* An operation of the catalog on the name or NAME@VERSION in `word`. `reason` may be NULL. */
int targets_ask(session_t *session, op_t op, const char *word, const char *reason,
                message_t **ret_reply, fault_t *fault);
