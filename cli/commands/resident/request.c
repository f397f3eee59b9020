#include "cli/commands/resident/request.h"

#include "cli/view/logs.h"

void request_free(resident_request_t *self)
{
    packer_free(&self->arguments);
    message_destroy(&self->reply);
    buffer_free(&self->json);
}

int request_begin(resident_request_t *self, invocation_t *invocation, op_t op)
{
    const operation_t *operation = &operations[op];
    const char *field = operation->fields[0].name;
    bool names_one = string_is(field, "sandbox_id") || string_is(field, "service");
    *self = (resident_request_t){invocation, op};
    pack_map(&self->arguments, NULL);
    if (names_one)
        pack_string(&self->arguments, field, invocation->arguments[0]);
    if (session_connect(&invocation->session, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    client_set_resident(invocation->session.client, field,
                        bytes_of(names_one && operation_calls_resident(operation)
                                     ? invocation->arguments[0]
                                     : NULL));
    return 0;
}

int request_pack(resident_request_t *self, const char *key, bytes_t value)
{
    if (field_named(operations[self->op].fields, bytes_of(key))->type == FIELD_INLINE_VALUE) {
        pack_binary(&self->arguments, key, value);
        return 0;
    }
    CLEANUP(buffer_free) buffer_t payload = {0};
    int r = payload_make(client_chunks(self->invocation->session.client), value, &payload,
                         &self->invocation->fault);
    pack_binary(&self->arguments, key, buffer_bytes(&payload));
    return r;
}

int request_pack_variables(resident_request_t *self, const char *key)
{
    CLEANUP(buffer_free) buffer_t json = {0};
    buffer_format(&json, "{");
    for (bytes_t rest = invocation_values(self->invocation, &option_setenv), pair;
         bytes_split(&rest, '\0', &pair);) {
        const char *equals = strchr(pair.data, '='),
                   *value = equals ? equals + 1 : getenv(pair.data);
        if (!value)
            return fault_set(&self->invocation->fault, -EINVAL,
                             "--setenv %s: that is not set here; give %s=VALUE", pair.data,
                             pair.data);
        json_add_separator(&json);
        json_add_string(&json, (bytes_t){pair.data, strcspn(pair.data, "=")});
        buffer_format(&json, ":");
        json_add_string(&json, bytes_of(value));
    }
    buffer_format(&json, "}");
    return request_pack(self, key, buffer_bytes(&json));
}

int request_finish_quietly(resident_request_t *self)
{
    invocation_t *invocation = self->invocation;
    if (invocation_call(invocation, self->op, &self->arguments, &self->reply) < 0 ||
        reply_add_json(operations[self->op].reply, message_body(self->reply),
                       invocation->session.client, &self->json, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    buffer_format(&self->json, "}");
    return 0;
}

int request_finish(resident_request_t *self)
{
    int r = request_finish_quietly(self);
    if (r == 0 && self->invocation->json)
        json_print(&self->json);
    return r;
}

bytes_t json_member_text(bytes_t object, const char *name, buffer_t *scratch)
{
    bytes_t json = name ? json_scan_member(object, name) : object;
    json_auto_t *value =
        json.data && json.data[0] == '"'
            ? json_loadb(json.data, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
            : NULL;
    buffer_set(scratch,
               value ? (bytes_t){json_string_value(value), json_string_length(value)} : json);
    return buffer_bytes(scratch);
}

void request_print_fields(const resident_request_t *self)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    json_scan_t scan = {buffer_bytes(&self->json), JSON_DEPTH_CEILING};
    for (bytes_t key, value; !self->invocation->json && json_scan_next(&scan, &key, &value);) {
        if (bytes_is(value, "null"))
            continue;
        terminal_print(FAINT, "%-14.*s", BYTES_FORMAT(bytes_slice(key, 1, key.size - 2)));
        terminal_write(stdout, PLAIN, json_member_text(value, NULL, &text));
        putchar('\n');
    }
}

int resident_print_logs(invocation_t *invocation, bytes_t id)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_text(&arguments, "id", id);
    if (invocation_call(invocation, OP_resident_show, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    WIRE_EACH (chunk, message_body(reply), "logs") {
        if (invocation->json)
            json_print_wire(chunk);
        else
            logs_write(stdout, wire_bytes(chunk, "text"));
    }
    return STATUS_OK;
}
