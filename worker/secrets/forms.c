#include "worker/secrets/forms.h"

#include <ctype.h>
#include <jansson.h>
#include <sodium.h>

#include "base/text.h"

/* One way to escape text. It writes the characters of `special` as the words of `written`. */
typedef struct {
    const char *special;
    const char *written[8];
    /* If this is set, other bytes are written as it and then two hexadecimal digits. */
    const char *prefix;
    const char *kept; /* That spares letters, digits and these. NULL spares nothing. */
    bool is_lower_case;
} escaping_t;

static const escaping_t escapings[] = {
    {""},
    {"\n", {"\r\n"}},                                          /* a terminal */
    {"\\\"\n\r\t", {"\\\\", "\\\"", "\\n", "\\r", "\\t"}},     /* JSON, C and Go */
    {"\\'\n\r\t", {"\\\\", "\\'", "\\n", "\\r", "\\t"}},       /* Python's repr() */
    {"\\\n\r\t", {"\\\\", "\\n", "\\r", "\\t"}},               /* the same, with no quote */
    {"&<>", {"&amp;", "&lt;", "&gt;"}},                        /* XML's text */
    {"&<>\"\n", {"&amp;", "&lt;", "&gt;", "&quot;", "&#10;"}}, /* XML's attributes */
    {"&<>\"'", {"&amp;", "&lt;", "&gt;", "&quot;", "&#x27;"}}, /* HTML */
    {"", .prefix = "%", .kept = "-._~"},                       /* a URL */
    {"", .prefix = "%", .kept = "-._~/"},                      /* a URL's path */
    {"", .prefix = "%", .kept = "-._~!*'()"},                  /* encodeURIComponent() */
    {" ", {"+"}, .prefix = "%", .kept = "-._~"},               /* a form */
    {"", .prefix = "", .is_lower_case = true},
    {"", .prefix = ""},
};

static void add_escaped(buffer_t *out, bytes_t secret, const escaping_t *escaping)
{
    for (size_t i = 0; i < secret.size; i++) {
        unsigned char byte = secret.data[i];
        const char *special = byte ? strchr(escaping->special, byte) : NULL;
        bool is_kept = escaping->kept && byte && (isalnum(byte) || strchr(escaping->kept, byte));
        if (special)
            buffer_add(out, bytes_of(escaping->written[special - escaping->special]));
        else if (escaping->prefix && !is_kept)
            buffer_format(out, escaping->is_lower_case ? "%s%02x" : "%s%02X", escaping->prefix,
                          byte);
        else
            buffer_append(out, &byte, 1);
    }
}

/* Writes JSON's escapes for all that is not printable ASCII, as Python's json.dumps() does. */
static void add_ascii_json(buffer_t *out, bytes_t secret)
{
    json_auto_t *string = json_stringn(secret.data, secret.size);
    CLEANUP(memory_free) char *text = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    if (!text)
        return;
    for (char *at = text; (at = strchr(at, '\\')); at += 2)
        for (int digit = 2; at[1] == 'u' && digit < 6; digit++)
            at[digit] = (char)tolower(at[digit]);
    buffer_append(out, text + 1, strlen(text) - 2);
}

/* Base64 encodes three bytes at a time, so a secret has a form for each number of bytes that come
 * before it in its first three, as in "user:SECRET". The characters at either end that also depend
 * on those other bytes are left out. */
static void visit_base64(bytes_t secret, int variant, form_visit_t *visit, void *context)
{
    static const size_t line_widths[] = {64, 76};
    for (size_t before = 0; before < 3; before++) {
        CLEANUP(buffer_free) buffer_t shifted = {0};
        buffer_append(&shifted, "..", before);
        buffer_add(&shifted, secret);
        size_t capacity = sodium_base64_encoded_len(shifted.size, variant);
        CLEANUP(memory_free) char *text = memory_new(capacity, 1);
        sodium_bin2base64(text, capacity, (const unsigned char *)shifted.data, shifted.size,
                          variant);
        size_t first = (8 * before + 5) / 6, end = 8 * shifted.size / 6;
        visit(context, (bytes_t){text + first, end - first});
        if (before > 0)
            continue;
        visit(context, bytes_of(text));
        for (size_t i = 0; i < ARRAY_LEN(line_widths); i++) {
            CLEANUP(buffer_free) buffer_t lines = {0};
            for (size_t at = 0; at < end; at += line_widths[i])
                buffer_join(&lines, "\n", bytes_slice((bytes_t){text, end}, at, line_widths[i]));
            visit(context, buffer_bytes(&lines));
        }
    }
}

void forms_each(bytes_t secret, form_visit_t *visit, void *context)
{
    for (size_t i = 0; i < ARRAY_LEN(escapings); i++) {
        CLEANUP(buffer_free) buffer_t form = {0};
        add_escaped(&form, secret, &escapings[i]);
        visit(context, buffer_bytes(&form));
    }
    CLEANUP(buffer_free) buffer_t json = {0};
    add_ascii_json(&json, secret);
    visit(context, buffer_bytes(&json));
    visit(context, text_trim(secret));
    /* A host's name and a header's name are shown in lower case. */
    CLEANUP(buffer_free) buffer_t lower = {0};
    buffer_add(&lower, secret);
    for (size_t i = 0; i < lower.size; i++)
        lower.data[i] = (char)tolower((unsigned char)lower.data[i]);
    visit(context, buffer_bytes(&lower));
    visit_base64(secret, sodium_base64_VARIANT_ORIGINAL, visit, context);
    visit_base64(secret, sodium_base64_VARIANT_URLSAFE, visit, context);
}
