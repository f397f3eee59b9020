/* The operations of proto/operations.def, and checking a request against its row. */
#pragma once
#include "base/vocabulary.h"
#include "proto/wire.h"

typedef enum {
#define OPERATION(identifier, ...) OP_##identifier,
#include "proto/operations.def"
#undef OPERATION
    OP_COUNT,
} op_t;

/* What a field is on the wire; and after a semicolon, in JSON. */
typedef enum {
    FIELD_FLAG,
    FIELD_BY_HTTP,   /* a flag; none, as the gateway always sets it */
    FIELD_NUMBER,    /* 0..max */
    FIELD_WAIT,      /* the same, in milliseconds; `wait`, in seconds */
    FIELD_REAL,      /* -REAL_MAX..REAL_MAX */
    FIELD_TEXT,      /* clean UTF-8 of at most `max` bytes */
    FIELD_BYTES,     /* binary; a string */
    FIELD_BINARY,    /* binary; in hexadecimal */
    FIELD_OF_SECRET, /* the hash or the public key of a new secret; none, as the gateway makes it */
    FIELD_INLINE_VALUE, /* JSON of at most `max` bytes, never stored as chunks; that JSON */
    FIELD_NAME,         /* of a reflex */
    FIELD_SERVICE,      /* its id */
    FIELD_UUID,
    FIELD_BOT, /* its name */
    FIELD_OUTCOME,
    FIELD_STREAM, /* its number; its name */
    FIELD_LIST,   /* at most `max` of `inner` */
    FIELD_RECORD, /* a map with the fields `inner`, or with any */

    /* Payloads. */
    FIELD_PAYLOAD,  /* of anything; in hexadecimal */
    FIELD_DOCUMENT, /* of a text; a string */
    FIELD_VALUE,    /* of JSON; that */
    FIELD_FILES,    /* of a tree; an object of texts by their paths */
    FIELD_SUITE,    /* the same; or else the text of the reflex's suite */

    /* In replies only. */
    FIELD_PAGE,   /* a list whose items' first field is the cursor, beside `more`; beside `next` */
    FIELD_SPREAD, /* a FIELD_VALUE of an object or nil; its members, among them `inner` */
    FIELD_RUN,    /* as run_read.sql gives it; with the fields `inner` */
    FIELD_SECRET, /* none; the secret that the gateway made */
} field_type_t;

static inline bool field_is_payload(field_type_t type)
{
    return type >= FIELD_PAYLOAD && type <= FIELD_SUITE;
}

typedef struct field {
    const char *name; /* NULL ends a list of fields */
    field_type_t type;
    int64_t max;
    bool required; /* in a reply: never null */
    const struct field *inner;
} field_t;

/* The first of this type, or with this name; or NULL. */
const field_t *field_of_type(const field_t *fields, field_type_t type);
const field_t *field_named(const field_t *fields, bytes_t name);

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
/* Keys that are not among the fields are ignored, so that a newer peer may send more. */
int fields_check(const field_t *fields, wire_t *map, fault_t *fault);
int operation_check(op_t op, wire_t *arguments, fault_t *fault);
