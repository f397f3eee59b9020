/* The operations of proto/operations.def, and checking a request against its row. */
#pragma once
#include "base/vocabulary.h"
#include "proto/field.h"

typedef enum {
#define OPERATION(identifier, ...) OP_##identifier,
#include "proto/operations.def"
#undef OPERATION
    OP_COUNT,
} op_t;

enum {
    FOR_WORKERS = 1, /* served on the workers' endpoint */
    REMEMBERED = 2,  /* its reply is stored with its effects, and given again to a resend */
    GROUPED = 4,     /* on the hot path: shares a commit with whatever else has arrived */
    ADDS_JOBS = 8,   /* refused when the caller's queue is full */
    ADDS_DATA = 16,  /* refused, for a client, when the disk is nearly full */
    SLOW = 32,       /* may take up to REPORT_MS_MAX, so it has a thread apart */
    /* A resident's worker answers it. While that is `pending` it is sent again, with the same id.
     * Its payloads are kept by that worker and not in the database, unless it ADDS_DATA. */
    RELAYED = 64,
    BY_KEY = 128,  /* its `token` is the key in a host URL */
    CREATES = 256, /* over HTTP, its status is 201 */
    /* Its effects are committed at once, and its reply may wait for what follows from them. */
    THEN_WAITS = 512,
    NEW_WORK = REMEMBERED | ADDS_JOBS | ADDS_DATA,
};

typedef struct {
    const char *name;
    role_t role; /* ROLE_NONE: not for clients */
    unsigned flags;
    const char *route; /* "METHOD /path/{field}"; or NULL */
    const char *summary;
    const field_t *fields, *reply;
} operation_t;

static inline bool operation_calls_resident(const operation_t *self)
{
    return (self->flags & (RELAYED | ADDS_DATA)) == RELAYED;
}

/* Of a run in JSON, as run_add_json() writes it. */
extern const field_t run_fields[];

extern const operation_t operations[OP_COUNT];

int operation_find(bytes_t name, op_t *ret_op, fault_t *fault);
int operation_check(op_t op, wire_t *arguments, fault_t *fault);
