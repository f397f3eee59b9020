/* Turns the JSON arguments of an HTTP request or of an MCP tool into the msgpack arguments of an
 * operation, as its fields describe them. Unlike a broker, this refuses a field that it does not
 * know, since people and models write these requests by hand. */
#pragma once
#include "base/payload.h"
#include "proto/field.h"

#define ARGUMENTS_WAIT_S_MAX 3600
#define GIVEN_FIELDS_MAX 24

/* Returns the name that a field has in JSON, or NULL if the caller does not give it. */
const char *arguments_name(const field_t *field);

/* The JSON text that a request gives for each of `fields`, in their order. */
typedef struct {
    const field_t *fields;
    /* An unknown field is ignored instead of refused. */
    bool is_lenient;
    bytes_t values[GIVEN_FIELDS_MAX];
} given_fields_t;

/* Takes the members of `json`, which is well formed and must outlive `self`. */
int given_put_members(given_fields_t *self, bytes_t json, fault_t *fault);
/* Adds the values to the open map `out`. Those that are too long for a message go to `store` as
 * chunks. A FIELD_WAIT is left out. */
int given_pack(const given_fields_t *self, const chunk_store_t *store, packer_t *out,
               fault_t *fault);
/* Reads the FIELD_WAIT, and gives -1 if there is none. */
int given_read_wait(const given_fields_t *self, int64_t *ret_wait_ms, fault_t *fault);

/* Decodes a copy of the open map `packed` into `unpacked`, which points into `encoded`, and checks
 * it against `fields`. The caller frees both, even after a failure. */
int arguments_check(const field_t *fields, const packer_t *packed, buffer_t *encoded,
                    msgpack_unpacked *unpacked, fault_t *fault);
