#include "cli/commands/resident/request.h"

#include "cli/view/logs.h"
#include "cli/view/table.h"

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

int request_pack_timeout(resident_request_t *self, int64_t unit_ms)
{
    int64_t timeout_ms;
    int r = invocation_timeout(self->invocation, &timeout_ms);
    if (r == 0 && timeout_ms)
        pack_int(&self->arguments, "timeout", (timeout_ms + unit_ms - 1) / unit_ms);
    return r;
}

static void print_fields(const resident_request_t *self)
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

int resident_ask(invocation_t *invocation, op_t op, const char *key, const char *shown)
{
    CLEANUP(request_free) resident_request_t request = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    int64_t number;
    if (request_begin(&request, invocation, op) < 0)
        return fault_code(&invocation->fault);
    const field_t *field = field_named(operations[op].fields, bytes_of(key));
    if (field && field->type != FIELD_NUMBER)
        pack_string(&request.arguments, key, invocation->arguments[1]);
    else if (field && settings_parse_number(key, invocation->arguments[1], 1, field->max, &number,
                                            &invocation->fault) < 0)
        return -EINVAL;
    else if (field)
        pack_int(&request.arguments, key, number);
    if (request_finish(&request) < 0)
        return fault_code(&invocation->fault);
    if (!shown)
        print_fields(&request);
    else if (!invocation->json)
        terminal_indented("", PLAIN, json_member_text(buffer_bytes(&request.json), shown, &text));
    return STATUS_OK;
}

/* Leaves `*number` as it is if the option was not given. */
static int read_number(invocation_t *invocation, const option_t *option, int64_t min,
                       int64_t *number)
{
    const char *given = invocation_option(invocation, option);
    CLEANUP(memory_free) char *name = string_format("--%s", option->name);
    return given ? settings_parse_number(name, given, min, INT32_MAX, number, &invocation->fault)
                 : 0;
}

int resident_print_list(invocation_t *invocation, op_t op, const bytes_t *columns, size_t width)
{
    const field_t *rows = operations[op].reply;
    int64_t left = INT32_MAX, first = 0;
    if (read_number(invocation, &option_first, 1, &left) < 0 ||
        read_number(invocation, &option_offset, 0, &first) < 0)
        return fault_code(&invocation->fault);
    for (int64_t offset = first;;) {
        CLEANUP(request_free) resident_request_t request = {0};
        if (request_begin(&request, invocation, op) < 0)
            return fault_code(&invocation->fault);
        pack_int(&request.arguments, "limit", MIN(left, BOX_LIST_MAX));
        pack_int(&request.arguments, "offset", offset);
        if (request_finish_quietly(&request) < 0)
            return fault_code(&invocation->fault);
        size_t count = wire_count(message_body(request.reply), rows->name);
        CLEANUP(memory_free) wire_t **items = memory_new(count, sizeof(wire_t *));
        json_scan_t scan = {json_scan_member(buffer_bytes(&request.json), rows->name),
                            JSON_DEPTH_CEILING};
        for (bytes_t item; invocation->json && json_scan_next(&scan, NULL, &item); putchar('\n'))
            json_write(item);
        for (size_t i = 0; i < count; i++)
            items[i] = wire_item(message_body(request.reply), rows->name, i);
        if (!invocation->json && (count > 0 || offset == first))
            table_print((rows_t){columns, width, items, count});
        offset += (int64_t)count;
        left -= (int64_t)count;
        if (count == 0 || left <= 0)
            return STATUS_OK;
    }
}
