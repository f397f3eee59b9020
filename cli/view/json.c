#include "cli/view/json.h"

#include <stdio.h>

json_t *json_of(bytes_t text)
{
    return json_loadb(text.data, text.size, 0, NULL);
}

const char *json_text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void json_print(const buffer_t *line)
{
    fwrite(line->data, 1, line->size, stdout);
    fputc('\n', stdout);
}

void json_print_wire(wire_t *value)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    json_add_wire(&line, value);
    json_print(&line);
}
