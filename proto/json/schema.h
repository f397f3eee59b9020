/* Describes fields in JSON Schema 2020-12, for the OpenAPI document and for MCP's tools. Each
 * function returns a new reference. */
#pragma once
#include <jansson.h>

#include "proto/field.h"

typedef enum {
    SCHEMA_TAKEN, /* arguments, in the OpenAPI document */
    SCHEMA_GIVEN, /* a reply, in the OpenAPI document */
    /* A tool's arguments. The schema stands alone, so it refers to none of that document's
     * components. */
    SCHEMA_OF_TOOL,
} schema_use_t;

json_t *schema_of_field(const field_t *field, schema_use_t use);
/* Returns the schema of an object with these fields, less those that are parameters in the path
 * of `route`, which may be empty. */
json_t *schema_of_record(const field_t *fields, schema_use_t use, const char *route);
/* Returns a reference to a component of the OpenAPI document. */
json_t *schema_reference(const char *part, const char *name);

bool route_has_parameter(const char *route, const char *name);
