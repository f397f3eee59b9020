#include "rules/flow/report.h"

static report_decoder_t *const decoders[KIND_COUNT] = {
#define KIND(identifier, name, decoder, ...) [KIND_##identifier] = decoder,
#include "base/kinds.def"
#undef KIND
};

void decode_note_flaw(decoding_t *self, const char *flaw)
{
    if (!self->flaw)
        self->flaw = arena_format(self->arena, "%s", flaw);
}

const void *report_none(decoding_t *decoding, json_t *json)
{
    (void)decoding, (void)json;
    return NULL;
}

const void *report_decode(kind_t kind, bytes_t text, arena_t *arena, const char **ret_flaw)
{
    if (!decoders[kind] || decoders[kind] == report_none)
        return NULL;
    decoding_t decoding = {arena};
    json_error_t error;
    json_t *json = arena_keep_json(arena, json_loadb(text.data, text.size, JSON_ALLOW_NUL, &error));
    if (!json)
        decode_note_flaw(&decoding, error.text);
    const void *report = json ? decoders[kind](&decoding, json) : NULL;
    *ret_flaw = decoding.flaw;
    return decoding.flaw ? NULL : report;
}

void decode_unpack(decoding_t *self, json_t *json, const char *format, ...)
{
    json_error_t error;
    va_list arguments;
    va_start(arguments, format);
    if (json_vunpack_ex(json, &error, 0, format, arguments) < 0)
        decode_note_flaw(self, error.text);
    va_end(arguments);
}

const char *decode_text_or_null(decoding_t *self, json_t *value)
{
    const char *text = NULL;
    if (value && !json_is_null(value))
        decode_unpack(self, value, "s", &text);
    return text;
}

void *decode_items(decoding_t *self, const json_t *array, size_t item_size, size_t *ret_count)
{
    if (!json_is_array(array))
        decode_note_flaw(self, "Expected an array");
    *ret_count = json_array_size(array);
    return arena_alloc(self->arena, *ret_count, item_size);
}

strings_t decode_strings(decoding_t *self, const json_t *array)
{
    strings_t strings;
    strings.items = decode_items(self, array, sizeof(*strings.items), &strings.count);
    for (size_t i = 0; i < strings.count; i++)
        decode_unpack(self, json_array_get(array, i), "s", &strings.items[i]);
    return strings;
}

int decode_word(decoding_t *self, const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (string_is(word, words[i]))
            return (int)i;
    decode_note_flaw(self,
                     arena_format(self->arena, "Unexpected value: %.40s", word ? word : "none"));
    return 0;
}
