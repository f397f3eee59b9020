#include "cli/view/json.h"

#include <stdio.h>
#include <unistd.h>

#include "base/json_bytes.h"
#include "base/json_scan.h"
#include "base/text.h"

json_t *json_of(bytes_t text)
{
    return json_loadb(text.data, text.size, 0, NULL);
}

json_t *json_of_wire(wire_t *value)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    json_add_wire(&text, value);
    return json_of(buffer_bytes(&text));
}

const char *json_text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bytes_t json_member_text(bytes_t object, const char *name, buffer_t *scratch)
{
    bytes_t json = name ? json_scan_member(object, name) : object;
    json_auto_t *value =
        json.data && json.data[0] == '"'
            ? json_loadb(json.data, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
            : NULL;
    buffer_set(scratch, value ? bytes_of_json(value) : json);
    return buffer_bytes(scratch);
}

void json_write(bytes_t json)
{
    static int is_terminal = -1;
    if (is_terminal < 0)
        is_terminal = isatty(STDOUT_FILENO);
    CLEANUP(buffer_free) buffer_t printable = {0};
    if (is_terminal) {
        text_add_printable_json(&printable, json);
        json = buffer_bytes(&printable);
    }
    fwrite(json.data, 1, json.size, stdout);
}

void json_print(const buffer_t *line)
{
    json_write(buffer_bytes(line));
    fputc('\n', stdout);
}

void json_print_wire(wire_t *value)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    json_add_wire(&line, value);
    json_print(&line);
}
