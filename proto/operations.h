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

typedef enum {
    FIELD_FLAG,
    FIELD_NUMBER, /* 0..max */
    FIELD_REAL,   /* -REAL_MAX..REAL_MAX */
    FIELD_TEXT,   /* clean UTF-8 of at most `max` bytes */
    FIELD_BINARY,
    FIELD_NAME, /* of a reflex */
    FIELD_BOT,  /* its name */
    FIELD_OUTCOME,
    FIELD_STREAM,
    FIELD_PAYLOAD,
    FIELD_LIST,   /* at most `max` of `inner` */
    FIELD_RECORD, /* a map with the fields `inner` */
} field_type_t;

typedef struct field {
    const char *name; /* NULL ends a list of fields */
    field_type_t type;
    int64_t max;
    bool required;
    const struct field *inner;
} field_t;

enum {
    FOR_WORKERS = 1, /* served on the workers' endpoint */
    REMEMBERED = 2,  /* its reply is stored with its effects, and given again to a resend */
    GROUPED = 4,     /* on the hot path: shares a commit with whatever else has arrived */
    ADDS_JOBS = 8,   /* refused when the caller's queue is full */
    ADDS_DATA = 16,  /* refused, for a client, when the disk is nearly full */
    SLOW = 32,       /* may take up to REPORT_MS_MAX, so it has a thread apart */
    NEW_WORK = REMEMBERED | ADDS_JOBS | ADDS_DATA,
};

typedef struct {
    const char *name;
    role_t role; /* ROLE_NONE: not for clients */
    unsigned flags;
    const field_t *fields;
} operation_t;

extern const operation_t operations[OP_COUNT];

int operation_find(bytes_t name, op_t *ret_op, fault_t *fault);
bool operation_has_field(op_t op, const char *name);
/* Fields that the row does not name are ignored, so that a newer peer may send more. */
int operation_check(op_t op, wire_t *arguments, fault_t *fault);
