#include "worker/slot/setup_field.h"

int setup_field_decode(setup_field_t *self, bytes_t text, fault_t *fault)
{
    if (text.size == 0)
        return 0;
    json_error_t error;
    json_t *digest = NULL, *pins = NULL;
    self->json = json_loadb(text.data, text.size, 0, &error);
    if (!self->json ||
        json_unpack_ex(self->json, &error, 0, "{s:s, s:o, s:b, s:b, s:o, s:o, s:s, s:b}", "scope",
                       &self->scope, "digest", &digest, "has_network", &self->has_network,
                       "uses_patch", &self->uses_patch, "pins", &pins, "caches", &self->caches,
                       "cache_scope", &self->cache_scope, "writes_caches",
                       &self->writes_caches) < 0)
        return fault_set(fault, -EINVAL, "the job's set-up is malformed: %s", error.text);
    self->digest = json_string_value(digest);
    self->trusted_scope = json_string_value(json_object_get(self->json, "trusted_scope"));
    self->pins = json_is_array(pins) ? pins : NULL;
    return 0;
}

void setup_field_free(setup_field_t *self)
{
    json_decref(self->json);
    *self = (setup_field_t){0};
}
