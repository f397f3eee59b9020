/* One field of a request or a reply: its name, type and bound, and the check of a value against
 * those. Each row of proto/operations.def lists its fields, with the shorthands of proto/fields.h.
 * The broker checks every request by them, and the gateway converts to and from JSON by them. */
#pragma once
#include "proto/wire.h"

/* The types of field. Each comment gives the form in msgpack and then, after a semicolon, the form
 * in JSON if that differs. */
typedef enum {
    FIELD_FLAG,
    FIELD_BY_HTTP, /* a flag; not given, because the gateway always sets it */
    FIELD_NUMBER,  /* 0..max */
    FIELD_WAIT,    /* 0..max milliseconds; `wait`, in seconds */
    FIELD_REAL,    /* -REAL_MAX..REAL_MAX */
    FIELD_TEXT,    /* clean UTF-8 of at most `max` bytes */
    FIELD_BYTES,   /* binary; a string */
    FIELD_BINARY,  /* binary; in hexadecimal */
    /* the hash or public key of a new secret; not given, because the gateway makes the secret */
    FIELD_OF_SECRET,
    FIELD_INLINE_VALUE, /* JSON text of at most `max` bytes, never stored as chunks; that JSON */
    FIELD_NAME,         /* a reflex's name */
    FIELD_SERVICE,      /* a service's id */
    FIELD_UUID,
    FIELD_BOT, /* a bot's name */
    FIELD_OUTCOME,
    FIELD_STREAM, /* a stream's number; the stream's name */
    FIELD_LIST,   /* at most `max` of `inner` */
    FIELD_RECORD, /* a map with the fields `inner`, or with any if that is NULL */

    /* These types are payloads (base/payload.h). Each comment begins with what the value is. */
    FIELD_PAYLOAD,  /* any bytes; in hexadecimal */
    FIELD_DOCUMENT, /* a text; a string */
    FIELD_VALUE,    /* JSON text; that JSON */
    FIELD_FILES,    /* a manifest (base/tree.h); an object of texts by their paths */
    FIELD_SUITE,    /* as FIELD_FILES; in JSON it may also be the text of the reflex's suite */

    /* These types occur only in replies. */
    /* One page of a list. In msgpack, `more` beside it says whether there is another page. In JSON,
     * `next` beside it is the cursor, which is the first field of the last item. */
    FIELD_PAGE,
    /* A FIELD_VALUE that holds an object, or nil. In JSON its members, which include `inner`, are
     * merged into the enclosing object. */
    FIELD_SPREAD,
    FIELD_RUN,    /* a run as run_read.sql gives it; an object with the fields `inner` */
    FIELD_SECRET, /* not sent; the secret that the gateway made */
} field_type_t;

static inline bool field_is_payload(field_type_t type)
{
    return type >= FIELD_PAYLOAD && type <= FIELD_SUITE;
}

typedef struct field {
    const char *name; /* A null name ends a list of fields. */
    field_type_t type;
    int64_t max;
    bool required; /* In a reply, a required field is never null. */
    const struct field *inner;
    const char *about; /* what it means, for the OpenAPI document and a tool's schema; or NULL */
} field_t;

/* These return the first field of this type, or the field with this name, or NULL. */
const field_t *field_of_type(const field_t *fields, field_type_t type);
const field_t *field_named(const field_t *fields, bytes_t name);

/* Checks a map against `fields`. Keys that are not among the fields are ignored, so that a newer
 * peer may send more. */
int fields_check(const field_t *fields, wire_t *map, fault_t *fault);
