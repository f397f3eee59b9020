#include "cli/view/thresholds.h"

#include <unistd.h>

#include "cli/inputs.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

#define VALUE_WIDTH 24

static void add_shown(buffer_t *out, const json_t *value)
{
    buffer_add(out, bytes_of(""));
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *word = json_string_value(json_array_get(value, i));
        const char *quote = word[0] && !strpbrk(word, " \t\n\"'") ? ""
                            : strchr(word, '\'')                  ? "\""
                                                                  : "'";
        buffer_format(out, "%s%s%s%s", i > 0 ? " " : "", quote, word, quote);
    }
    if (json_is_number(value))
        buffer_format(out, "%.15g", json_number_value(value));
    else if (json_is_boolean(value))
        buffer_format(out, "%s", json_is_true(value) ? "true" : "false");
    else if (out->size == 0)
        buffer_add(out, bytes_of(json_is_string(value) ? json_string_value(value) : "-"));
}

void thresholds_print(wire_t *reply)
{
    json_auto_t *values = json_of(wire_bytes(reply, "thresholds"));
    terminal_write(stdout, BOLD, wire_bytes(reply, "bot"));
    terminal_print(FAINT, "  thresholds version %" PRId64 "\n", wire_int(reply, "version"));
    const char *key;
    const json_t *source;
    json_object_foreach (json_object_get(values, "sources"), key, source) {
        CLEANUP(buffer_free) buffer_t shown = {0};
        add_shown(&shown, json_object_get(values, key));
        terminal_print(PLAIN, "  %-23s%-*s", key, VALUE_WIDTH, shown.data);
        terminal_print(FAINT, "  %s\n", json_string_value(source));
    }
}

/* A file that cannot be read or compared may have been meant to change something. */
static bool would_file_change(session_t *session, const char *bot)
{
    CLEANUP(memory_free) char *path = string_format("%s/" THRESHOLDS_FILE, session->root);
    CLEANUP(buffer_free) buffer_t text = {0};
    fault_t unused = {0};
    if (access(path, F_OK) < 0)
        return false;
    if (inputs_read_file(path, THRESHOLDS_FILE_BYTES_MAX, &text, &unused) < 0)
        return true;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "bot", bot);
    pack_binary(&arguments, "text", buffer_bytes(&text));
    pack_end(&arguments);
    return session_call(session, OP_thresholds_compare, &arguments, &reply, &unused) < 0 ||
           wire_bool(message_body(reply), "differs");
}

void thresholds_note_surprises(session_t *session, const char *bot, wire_t *reply)
{
    if (!wire_bool(reply, "has_file") && would_file_change(session, bot))
        terminal_note(THRESHOLDS_FILE
                      " is not in force until an operator runs `reflex thresholds load`");
    if (wire_get(reply, "warning"))
        terminal_note("%.*s", WIRE_FORMAT(reply, "warning"));
}
