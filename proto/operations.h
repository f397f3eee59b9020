/* The operations that a broker serves, compiled from the rows of proto/operations.def. The broker
 * finds a request's row and checks the request against it. The gateway takes its routes from the
 * same rows, and clients name an operation by its OP_ constant. */
#pragma once
#include "base/vocabulary.h"
#include "proto/field.h"

typedef enum {
#define OPERATION(identifier, ...) OP_##identifier,
#include "proto/operations.def"
#undef OPERATION
    OP_COUNT,
} op_t;

/* The flags of an operation. */
enum {
    FOR_WORKERS = 1, /* It is served on the workers' endpoint. */
    REMEMBERED = 2,  /* Its reply is stored with its effects, and given again to a resend. */
    GROUPED = 4,     /* It shares a commit with whatever else has arrived. */
    ADDS_JOBS = 8,   /* It is refused when the caller's queue is full. */
    ADDS_DATA = 16,  /* It is refused to a client when the disk is nearly full. */
    SLOW = 32,       /* It may take up to REPORT_MS_MAX, so it runs on a separate thread. */
    /* The worker of a box or a service answers it. While the reply says `pending`, the client sends
     * the request again with the same id. That worker keeps its payloads instead of the database,
     * unless it also has ADDS_DATA. */
    RELAYED = 64,
    BY_KEY = 128,  /* Its `token` is the secret key in the URL of a box's web page. */
    CREATES = 256, /* over HTTP, its status is 201 */
    /* Its effects are committed at once, and its reply may wait for what follows from them. */
    THEN_WAITS = 512,
    TAKES_SECRET = 1024, /* An argument is a secret's value, so no plain hash of them is stored. */
    NEW_WORK = REMEMBERED | ADDS_JOBS | ADDS_DATA,
};

typedef struct {
    const char *name;
    role_t role; /* the least role that may call it; ROLE_NONE if no client may */
    unsigned flags;
    const char *route; /* "METHOD /path/{field}"; or NULL */
    const char *summary;
    const field_t *fields, *reply;
} operation_t;

/* Whether the operation's arguments and payloads go to a resident's worker, and are not stored. */
static inline bool operation_calls_resident(const operation_t *self)
{
    return (self->flags & (RELAYED | ADDS_DATA)) == RELAYED;
}

/* The fields of a run in JSON, as run_add_json() writes them. */
extern const field_t run_fields[];

extern const operation_t operations[OP_COUNT];

int operation_find(bytes_t name, op_t *ret_op, fault_t *fault);
int operation_check(op_t op, wire_t *arguments, fault_t *fault);
