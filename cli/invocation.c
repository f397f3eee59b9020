#include "cli/invocation.h"

#include <math.h>

#include "base/labels.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

void invocation_free(invocation_t *self)
{
    session_close(&self->session);
    for (size_t i = 0; i < self->given_count; i++) {
        buffer_free(&self->given[i].joined);
        buffer_free(&self->given[i].values);
    }
    free(self->given);
    for (size_t i = 0; i < self->argument_count; i++)
        free(self->arguments[i]);
    free(self->arguments);
}

static given_option_t *find_given(const invocation_t *self, const option_t *option)
{
    for (size_t i = 0; i < self->given_count; i++)
        if (string_is(self->given[i].option->name, option->name))
            return &self->given[i];
    return NULL;
}

int invocation_add_option(invocation_t *self, const option_t *option, const char *value)
{
    given_option_t *given = find_given(self, option);
    if (given && value && !option->repeats)
        return fault_set(&self->fault, -EINVAL, "--%s was given twice", option->name);
    const char *separator = given && value ? "," : "";
    if (!given) {
        self->given = memory_grow(self->given, self->given_count, sizeof(*given));
        given = &self->given[self->given_count++];
        *given = (given_option_t){option};
    }
    buffer_add(&given->joined, bytes_of(separator));
    if (value) {
        buffer_add(&given->joined, bytes_of(value));
        buffer_append(&given->values, value, strlen(value) + 1);
    }
    return 0;
}

const char *invocation_option(const invocation_t *self, const option_t *option)
{
    const given_option_t *given = find_given(self, option);
    return given ? given->joined.data : NULL;
}

bytes_t invocation_values(const invocation_t *self, const option_t *option)
{
    const given_option_t *given = find_given(self, option);
    return given ? buffer_bytes(&given->values) : BYTES_NONE;
}

int invocation_call(invocation_t *self, op_t op, packer_t *arguments, message_t **ret_reply)
{
    pack_string(arguments, "reason", invocation_option(self, &option_reason));
    pack_end(arguments);
    return session_call(&self->session, op, arguments, ret_reply, &self->fault);
}

int invocation_await(invocation_t *self, op_t op, packer_t *arguments, message_t **ret_reply)
{
    pack_int(arguments, "wait_ms", CLIENT_WAIT_MS);
    pack_end(arguments);
    for (;; message_destroy(ret_reply)) {
        int r = session_call(&self->session, op, arguments, ret_reply, &self->fault);
        if (r < 0 || !wire_bool(message_body(*ret_reply), "pending"))
            return r;
        session_note_hold(&self->session, wire_bytes(message_body(*ret_reply), "held_by"));
        session_count_empty_wait(&self->session);
    }
}

int invocation_print(invocation_t *self, op_t op, wire_t *reply)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    if (reply_add_json(operations[op].reply, reply, self->session.client, &line, &self->fault) < 0)
        return fault_code(&self->fault);
    buffer_format(&line, "}");
    json_print(&line);
    return 0;
}

int invocation_id(invocation_t *self, int64_t *ret_id)
{
    return settings_parse_number("an id", self->arguments[0], 1, INT64_MAX, ret_id, &self->fault);
}

int invocation_pack_real(invocation_t *self, const option_t *option, const char *key, packer_t *out)
{
    const char *text = invocation_option(self, option);
    if (!text)
        return 0;
    double real;
    CLEANUP(memory_free) char *name = string_format("--%s", option->name);
    if (settings_parse_real(name, text, &settings_any_real, &real, &self->fault) < 0)
        return -EINVAL;
    pack_real(out, key, real);
    return 0;
}

int invocation_pack_number(invocation_t *self, const option_t *option, int64_t min, int64_t max,
                           const char *key, packer_t *out)
{
    const char *text = invocation_option(self, option);
    if (!text)
        return 0;
    int64_t number;
    CLEANUP(memory_free) char *name = string_format("--%s", option->name);
    if (settings_parse_number(name, text, min, max, &number, &self->fault) < 0)
        return -EINVAL;
    pack_int(out, key, number);
    return 0;
}

int invocation_check_worker_options(invocation_t *self)
{
    const char *slots = invocation_option(self, &option_slots),
               *labels = invocation_option(self, &option_label);
    CLEANUP(buffer_free) buffer_t needs = {0};
    if (labels && labels_add(&needs, bytes_of(labels), &self->fault) < 0)
        return fault_wrap(&self->fault, "--label");
    return slots
               ? settings_parse_number("--slots", slots, 1, SLOTS_MAX, &(int64_t){0}, &self->fault)
               : 0;
}

void invocation_pack_values(const invocation_t *self, const option_t *option, const char *key,
                            packer_t *out)
{
    pack_array(out, key);
    for (bytes_t rest = invocation_values(self, option), value; bytes_split(&rest, '\0', &value);)
        pack_text(out, NULL, value);
    pack_end(out);
}

int invocation_pack_labels(invocation_t *self, const option_t *option, packer_t *out)
{
    CLEANUP(buffer_free) buffer_t needs = {0};
    const char *labels = invocation_option(self, option);
    if (labels && labels_add(&needs, bytes_of(labels), &self->fault) < 0)
        return fault_wrap(&self->fault, "--%s", option->name);
    pack_array(out, "labels");
    for (bytes_t rest = buffer_bytes(&needs), need; bytes_split(&rest, ' ', &need);)
        pack_text(out, NULL, bytes_slice(need, strlen(NEED_LABEL), SIZE_MAX));
    pack_end(out);
    return 0;
}

void invocation_note_unplaced(const invocation_t *self, wire_t *reply)
{
    if (wire_bool(reply, "unplaced"))
        terminal_note("no worker that takes jobs matches --on %s, so this waits for one; `reflex "
                      "worker list` shows their labels",
                      invocation_option(self, &option_on));
}

int invocation_timeout(invocation_t *self, int64_t *ret_ms)
{
    static const real_range_t range = {0.001, 1e9, "a number of seconds, such as 5 or 0.5"};
    double seconds = 0;
    const char *text = invocation_option(self, &option_timeout);
    if (text && settings_parse_real("--timeout", text, &range, &seconds, &self->fault) < 0)
        return -EINVAL;
    *ret_ms = llround(seconds * 1000);
    return 0;
}
