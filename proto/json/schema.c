#include "proto/json/schema.h"

#include "base/vocabulary.h"
#include "proto/json/arguments.h"

json_t *schema_reference(const char *part, const char *name)
{
    return json_pack("{s:s+++}", "$ref", "#/components/", part, "/", name);
}

static json_t *typed(const char *type)
{
    return json_pack("{s:s}", "type", type);
}

static json_t *outcome_schema(void)
{
    json_t *names = json_array();
    for (outcome_t outcome = OUTCOME_OK; outcome < OUTCOME_COUNT; outcome++)
        json_array_append_new(names, json_string(outcome_name(outcome)));
    return json_pack("{s:o}", "enum", names);
}

static json_t *files_schema(schema_use_t use)
{
    if (use != SCHEMA_OF_TOOL)
        return schema_reference("schemas", "Files");
    return json_pack("{s:s, s:o}", "type", "object", "additionalProperties", typed("string"));
}

static json_t *value_schema(const field_t *field, schema_use_t use)
{
    switch (field->type) {
    case FIELD_FLAG:
        return typed("boolean");
    case FIELD_NUMBER:
        return field->max && field->max < INT64_MAX
                   ? json_pack("{s:s, s:i, s:I}", "type", "integer", "minimum", 0, "maximum",
                               (json_int_t)field->max)
                   : typed("integer");
    case FIELD_WAIT:
        return json_pack("{s:s, s:i, s:i, s:s}", "type", "number", "minimum", 0, "maximum",
                         ARGUMENTS_WAIT_S_MAX, "description",
                         "Seconds to wait while it is unfinished");
    case FIELD_REAL:
        return typed("number");
    case FIELD_OUTCOME:
        return outcome_schema();
    case FIELD_STREAM:
        return json_pack("{s:[s, s]}", "enum", stream_name(STREAM_STDOUT),
                         stream_name(STREAM_STDERR));
    case FIELD_BINARY:
    case FIELD_PAYLOAD:
        return json_pack("{s:s, s:s}", "type", "string", "pattern", "^([0-9a-fA-F]{2})*$");
    case FIELD_BYTES:
    case FIELD_DOCUMENT:
        return use == SCHEMA_TAKEN ? schema_reference("schemas", "Bytes") : typed("string");
    case FIELD_VALUE:
    case FIELD_INLINE_VALUE:
        return json_pack("{s:s}", "description", "Any JSON");
    case FIELD_FILES:
        return files_schema(use);
    case FIELD_SUITE:
        return json_pack("{s:[o, o]}", use == SCHEMA_OF_TOOL ? "anyOf" : "oneOf", typed("string"),
                         files_schema(use));
    case FIELD_LIST:
    case FIELD_PAGE:
        return json_pack("{s:s, s:o, s:o*}", "type", "array", "items",
                         value_schema(field->inner, use), "maxItems",
                         field->max ? json_integer(field->max) : NULL);
    case FIELD_RECORD:
        return field->inner ? schema_of_record(field->inner, use, "") : typed("object");
    case FIELD_RUN:
        return schema_reference("schemas", "Run");
    default:
        return typed("string");
    }
}

json_t *schema_of_field(const field_t *field, schema_use_t use)
{
    json_t *schema = value_schema(field, use);
    if (field->about)
        json_object_set_new(schema, "description", json_string(field->about));
    if (use != SCHEMA_GIVEN || field->required || field->type == FIELD_VALUE)
        return schema;
    return json_pack("{s:[o, o]}", "anyOf", schema, typed("null"));
}

bool route_has_parameter(const char *route, const char *name)
{
    CLEANUP(memory_free) char *braced = string_format("{%s}", name);
    return strstr(route, braced);
}

json_t *schema_of_record(const field_t *fields, schema_use_t use, const char *route)
{
    json_t *properties = json_object(), *required = json_array();
    bool is_open = false;
    for (const field_t *field = fields; field->name; field++) {
        const char *name = arguments_name(field);
        if (field->type == FIELD_SPREAD) {
            json_auto_t *inner = schema_of_record(field->inner, use, "");
            json_object_update(properties, json_object_get(inner, "properties"));
            is_open = true;
        } else if (name && !route_has_parameter(route, name)) {
            json_object_set_new(properties, name, schema_of_field(field, use));
            if (field->required)
                json_array_append_new(required, json_string(name));
        }
        if (field->type == FIELD_PAGE)
            json_object_set_new(properties, "next",
                                json_pack("{s:[s, s], s:s}", "type", "string", "null",
                                          "description",
                                          "The `after` of the next page; null on the last"));
    }
    return json_pack("{s:s, s:o, s:o, s:o*}", "type", "object", "properties", properties,
                     "required", required, "additionalProperties",
                     use != SCHEMA_GIVEN ? json_false()
                     : is_open           ? json_true()
                                         : NULL);
}
