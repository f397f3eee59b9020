/* The step of GET /v1/openapi.json. It builds the OpenAPI 3.1 document from the same fields by
 * which requests are checked and replies are written, so that the document cannot disagree with
 * them. */
#include <microhttpd.h>

#include "gateway/api/endpoints.h"
#include "proto/json/arguments.h"
#include "proto/json/schema.h"

/* The fixed part of the document, to which the code below adds the paths and the schema of a
 * run. */
static const char skeleton[] =
    "{\"openapi\":\"3.1.0\","
    "\"info\":{\"title\":\"Reflex Fleet\",\"version\":\"" REFLEX_VERSION "\"},"
    "\"security\":[{\"token\":[]}],\"paths\":{},"
    "\"components\":{"
    "\"securitySchemes\":{\"token\":{\"type\":\"http\",\"scheme\":\"bearer\"}},"
    "\"parameters\":{\"IdempotencyKey\":{\"name\":\"Idempotency-Key\",\"in\":\"header\","
    "\"description\":\"The same request with the same key takes effect once, for two days\","
    "\"schema\":{\"type\":\"string\"}}},"
    "\"schemas\":{"
    "\"Bytes\":{\"oneOf\":[{\"type\":\"string\"},{\"type\":\"object\",\"required\":[\"base64\"],"
    "\"properties\":{\"base64\":{\"type\":\"string\"}}}]},"
    "\"Files\":{\"type\":\"object\",\"description\":\"Each file by its path\","
    "\"additionalProperties\":{\"$ref\":\"#/components/schemas/Bytes\"}}},"
    "\"responses\":{\"AgentsError\":{\"description\":\"400, 401, 403, 404, 408, 409, 413, 429 or "
    "500\","
    "\"content\":{\"application/json\":{\"schema\":{\"type\":\"object\",\"required\":[\"error\"],"
    "\"properties\":{\"error\":{\"type\":\"string\"},"
    "\"stdout\":{\"type\":\"string\",\"description\":\"Of a command or code that was cut short\"},"
    "\"stderr\":{\"type\":\"string\"}}}}}},\"Error\":{"
    "\"description\":\"400, 401, 403, 404, 405, 409, 413 or 500; or 429 or 503, with Retry-After\","
    "\"content\":{\"application/json\":{\"schema\":{\"type\":\"object\",\"required\":[\"error\"],"
    "\"properties\":{\"error\":{\"type\":\"object\",\"required\":[\"code\",\"message\"],"
    "\"properties\":{\"code\":{\"type\":\"string\"},\"message\":{\"type\":\"string\"}}}}}}}}}}}";

static json_t *content(const char *media_type, json_t *schema)
{
    return json_pack("{s:{s:o}}", media_type, "schema", schema);
}

static bool has_body(const operation_t *operation)
{
    return strncmp(operation->route, "POST", strlen("POST")) == 0;
}

static json_t *parameters_of(const operation_t *operation)
{
    json_t *parameters = json_array();
    for (const field_t *field = operation->fields; field->name; field++) {
        const char *name = arguments_name(field);
        bool in_path = name && route_has_parameter(operation->route, name);
        if (in_path || (name && !has_body(operation)))
            json_array_append_new(
                parameters,
                json_pack("{s:s, s:s, s:b, s:o, s:o*}", "name", name, "in",
                          in_path ? "path" : "query", "required", in_path || field->required,
                          "schema",
                          string_is(name, "after") ? json_pack("{s:s}", "type", "string")
                                                   : schema_of_field(field, SCHEMA_TAKEN),
                          "explode", field->type == FIELD_LIST ? json_false() : NULL));
    }
    if (operation->flags & (REMEMBERED | RELAYED) &&
        !field_of_type(operation->fields, FIELD_OF_SECRET))
        json_array_append_new(parameters, schema_reference("parameters", "IdempotencyKey"));
    return parameters;
}

static json_t *body_of(const endpoint_t *endpoint)
{
    const operation_t *operation = endpoint->operation;
    if (endpoint->take_window)
        return json_pack("{s:b, s:o}", "required", true, "content",
                         content(endpoint->takes_form ? "multipart/form-data" : "application/x-tar",
                                 json_object()));
    if (!has_body(operation))
        return NULL;
    json_t *schema = schema_of_record(operation->fields, SCHEMA_TAKEN, operation->route);
    return json_pack("{s:b, s:o}", "required",
                     json_array_size(json_object_get(schema, "required")) > 0, "content",
                     content(MEDIA_JSON, schema));
}

static json_t *responses_of(const endpoint_t *endpoint)
{
    const field_t *reply = endpoint->operation->reply;
    json_auto_t *answer =
        !reply
            ? content(endpoint->media_type, json_object())
            : content(MEDIA_JSON, reply == run_fields ? schema_reference("schemas", "Run")
                                                      : schema_of_record(reply, SCHEMA_GIVEN, ""));
    bool starts = endpoint_status(endpoint) == MHD_HTTP_ACCEPTED;
    json_t *responses =
        json_pack("{s:{s:s, s:O}, s:o}", digits_of(endpoint_status(endpoint)).text, "description",
                  starts ? "Stored; the work goes on" : "Done", "content", answer, "default",
                  schema_reference("responses", strstr(endpoint->operation->route, AGENTS_PREFIX)
                                                    ? "AgentsError"
                                                    : "Error"));
    /* A request that starts work and also waits for it can have both statuses. */
    if (field_of_type(endpoint->operation->fields, FIELD_WAIT))
        json_object_set_new(responses, starts ? "200" : "202",
                            json_pack("{s:s, s:O}", "description",
                                      starts ? "Done, within the wait" : "Unfinished; ask again",
                                      "content", answer));
    return responses;
}

static void add_path(json_t *paths, const endpoint_t *endpoint)
{
    const operation_t *operation = endpoint->operation;
    const char *path = strchr(operation->route, '/');
    CLEANUP(memory_free)
    char *method = bytes_string((bytes_t){operation->route, path - operation->route - 1});
    for (char *at = method; *at; at++)
        *at |= 'a' - 'A';
    if (!json_object_get(paths, path))
        json_object_set_new(paths, path, json_object());
    json_object_set_new(json_object_get(paths, path), method,
                        json_pack("{s:s, s:s, s:[s%], s:o*, s:o*, s:o, s:o*, s:o}", "operationId",
                                  operation->name, "summary", operation->summary, "tags",
                                  operation->name, strcspn(operation->name, "."), "description",
                                  endpoint_is_open(endpoint)
                                      ? NULL
                                      : json_sprintf("Least role: %s.", role_name(operation->role)),
                                  "security", endpoint_is_open(endpoint) ? json_array() : NULL,
                                  "parameters", parameters_of(operation), "requestBody",
                                  body_of(endpoint), "responses", responses_of(endpoint)));
}

int openapi_describe(exchange_t *self)
{
    json_auto_t *document = json_loads(skeleton, 0, NULL);
    json_object_set_new(json_object_get(json_object_get(document, "components"), "schemas"), "Run",
                        schema_of_record(run_fields, SCHEMA_GIVEN, ""));
    endpoint_t endpoint;
    for (size_t place = 0; endpoints_next(&place, &endpoint);)
        if (endpoint.operation->name)
            add_path(json_object_get(document, "paths"), &endpoint);
    CLEANUP(memory_free) char *text = json_dumps(document, JSON_COMPACT);
    buffer_format(&self->out, "%s\n", text);
    return exchange_answer(self, MHD_HTTP_OK);
}
