/* One field of a request or a reply: its name, type and bound, and the check of a value against
 * those. Each row of proto/operations.def lists its fields, with the shorthands of proto/fields.h.
 * The broker checks every request by them, and the gateway converts to and from JSON by them. */
#pragma once
#include "proto/wire.h"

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

/* Keys that are not among the fields are ignored, so that a newer peer may send more. */
int fields_check(const field_t *fields, wire_t *map, fault_t *fault);
