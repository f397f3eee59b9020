#include "rules/promotion/retag.h"

#define PLACEHOLDER "{version}"

void retag(buffer_t *out, bytes_t source, const json_t *edits, const char *label)
{
    json_int_t copied = 0;
    for (size_t i = 0; i < json_array_size(edits); i++) {
        json_int_t start, end;
        const char *text;
        if (json_unpack(json_array_get(edits, i), "[IIs]", &start, &end, &text) < 0 ||
            start < copied || end < start || end > (json_int_t)source.size)
            continue;
        buffer_add(out, bytes_slice(source, copied, start - copied));
        const char *place = strstr(text, PLACEHOLDER);
        if (place)
            buffer_format(out, "%.*s%s", (int)(place - text), text, label);
        buffer_add(out, bytes_of(place ? place + strlen(PLACEHOLDER) : text));
        copied = end;
    }
    buffer_add(out, bytes_slice(source, copied, SIZE_MAX));
}
