#include "base/text.h"

#include <ctype.h>
#include <jansson.h>
#include <unistr.h>

#define REPLACEMENT "\xef\xbf\xbd"
#define C1_LAST 0x9f
/* u8_mbtoucr() returns this when the bytes end in the middle of a character. */
#define INCOMPLETE (-2)

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Decodes the character at the front of `bytes`, which must not be empty. Returns its size, or a
 * negative number if it is malformed or incomplete. */
static int decode(bytes_t bytes, ucs4_t *ret_code)
{
    return u8_mbtoucr(ret_code, (const uint8_t *)bytes.data, bytes.size);
}

size_t text_character_size(bytes_t bytes)
{
    ucs4_t code;
    int size = bytes.size > 0 ? decode(bytes, &code) : 0;
    return MAX(size, 0);
}

/* Returns how many bytes at the front are well-formed UTF-8. NUL counts as well-formed. */
static size_t valid_size(bytes_t bytes)
{
    const uint8_t *start = (const uint8_t *)bytes.data;
    const uint8_t *malformed = bytes.size > 0 ? u8_check(start, bytes.size) : NULL;
    return malformed ? (size_t)(malformed - start) : bytes.size;
}

bool text_is_clean(bytes_t bytes)
{
    return bytes.size == 0 ||
           (!memchr(bytes.data, 0, bytes.size) && valid_size(bytes) == bytes.size);
}

bytes_t text_head(bytes_t bytes, size_t size_max)
{
    bytes_t head = bytes_slice(bytes, 0, size_max);
    for (size_t back = 1; back <= 3 && back <= head.size; back++) {
        bytes_t last = bytes_slice(head, head.size - back, back);
        ucs4_t code;
        if (!is_continuation(last.data[0]))
            return decode(last, &code) == INCOMPLETE ? bytes_slice(head, 0, head.size - back)
                                                     : head;
    }
    return head;
}

bytes_t text_tail(bytes_t bytes, size_t size_max)
{
    bytes_t tail = bytes_slice(bytes, bytes.size - MIN(bytes.size, size_max), SIZE_MAX);
    for (int i = 0; i < 3 && tail.size > 0 && is_continuation(tail.data[0]); i++)
        tail = bytes_slice(tail, 1, SIZE_MAX);
    return tail;
}

/* Appends `bytes` with each malformed byte replaced by U+FFFD. */
static void add_valid(buffer_t *out, bytes_t bytes)
{
    for (;;) {
        size_t size = valid_size(bytes);
        buffer_append(out, bytes.data, size);
        if (size == bytes.size)
            return;
        buffer_add(out, bytes_of(REPLACEMENT));
        bytes = bytes_slice(bytes, size + 1, SIZE_MAX);
    }
}

bytes_t text_without_bom(bytes_t bytes)
{
    bool has_bom = bytes_is(bytes_slice(bytes, 0, TEXT_BOM_BYTES), "\xef\xbb\xbf");
    return has_bom ? bytes_slice(bytes, TEXT_BOM_BYTES, SIZE_MAX) : bytes;
}

bytes_t text_trim(bytes_t bytes)
{
    while (bytes.size > 0 && isspace((unsigned char)bytes.data[0]))
        bytes = bytes_slice(bytes, 1, SIZE_MAX);
    while (bytes.size > 0 && isspace((unsigned char)bytes.data[bytes.size - 1]))
        bytes.size--;
    return bytes;
}

void text_add_clean(buffer_t *out, bytes_t bytes)
{
    for (const char *nul; bytes.size > 0 && (nul = memchr(bytes.data, 0, bytes.size));) {
        size_t size = nul - bytes.data;
        add_valid(out, bytes_slice(bytes, 0, size));
        buffer_add(out, bytes_of(REPLACEMENT));
        bytes = bytes_slice(bytes, size + 1, SIZE_MAX);
    }
    add_valid(out, bytes);
}

/* Whether this is a character beyond ASCII that can control a display: a C1 control, or one of
 * Unicode's Bidi_Control characters. */
static bool is_wide_control(ucs4_t code)
{
    bool changes_direction = code == 0x061c || code == 0x200e || code == 0x200f ||
                             (code >= 0x202a && code <= 0x202e) ||
                             (code >= 0x2066 && code <= 0x2069);
    return (code >= 0x80 && code <= C1_LAST) || changes_direction;
}

void text_add_printable_json(buffer_t *out, bytes_t json)
{
    size_t copied = 0;
    for (size_t at = 0; at < json.size; at++) {
        if (isascii(json.data[at]) || is_continuation(json.data[at]))
            continue;
        ucs4_t code;
        int size = decode(bytes_slice(json, at, SIZE_MAX), &code);
        if (size > 0 && is_wide_control(code)) {
            buffer_add(out, bytes_slice(json, copied, at - copied));
            buffer_format(out, "\\u%04x", code);
            copied = at + size;
        }
    }
    buffer_add(out, bytes_slice(json, copied, SIZE_MAX));
}

/* Jansson splits a string only at its own escapes, so each piece has whole characters. */
static int add_dumped(const char *data, size_t size, void *out)
{
    text_add_printable_json(out, (bytes_t){data, size});
    return 0;
}

void text_add_json(buffer_t *out, bytes_t bytes)
{
    CLEANUP(buffer_free) buffer_t valid = {0};
    add_valid(&valid, bytes);
    json_auto_t *string = json_stringn_nocheck(valid.data, valid.size);
    int r = json_dump_callback(string, add_dumped, out, JSON_ENCODE_ANY);
    assert(r == 0);
}

void text_add_printable(buffer_t *out, bytes_t bytes)
{
    buffer_reserve(out, bytes.size);
    while (bytes.size > 0) {
        ucs4_t code;
        int size = decode(bytes, &code);
        unsigned char first = bytes.data[0];
        bool line_end = first == '\r' && bytes.size > 1 && bytes.data[1] == '\n';
        bool layout = first == '\n' || first == '\t' || line_end;
        if (size < 0 || (first < 0x20 && !layout) || first == 0x7f)
            buffer_format(out, "\\x%02x", first);
        else if (is_wide_control(code))
            buffer_format(out, code <= C1_LAST ? "\\x%02x" : "\\u%04x", code);
        else
            buffer_append(out, bytes.data, size);
        bytes = bytes_slice(bytes, MAX(size, 1), SIZE_MAX);
    }
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Returns the number of edits that turn `a` into `b`. Swapping two neighbours counts as one edit,
 * and letter case is ignored. Only the last three rows of the table are kept. */
static size_t edit_distance(bytes_t a, bytes_t b)
{
    size_t rows[3][sizeof(((suggestion_t *)0)->best)] = {{0}};
    for (size_t i = 0; i <= a.size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
                         above[j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.size % 3][b.size];
}

void suggestion_offer(suggestion_t *self, bytes_t name)
{
    if (name.size >= sizeof(self->best) || self->typed.size >= sizeof(self->best))
        return;
    size_t typed_size = self->typed.size, distance_max = MIN(1 + typed_size / 4, 3);
    bool begins_it = typed_size >= 3 && bytes_equal(self->typed, bytes_slice(name, 0, typed_size));
    if (!begins_it && MAX(typed_size, name.size) - MIN(typed_size, name.size) > distance_max)
        return;
    size_t distance = edit_distance(self->typed, name);
    bool close = distance <= distance_max || begins_it;
    if (close && (!self->best[0] || distance < self->distance)) {
        memcpy(self->best, name.data, name.size);
        self->best[name.size] = '\0';
        self->distance = distance;
    }
}

void text_add_shell_word(buffer_t *out, bytes_t word)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@%+=:,./-";
    bool needs_quotes = word.size == 0;
    for (size_t i = 0; i < word.size; i++)
        needs_quotes |= !memchr(plain, word.data[i], sizeof(plain) - 1);
    buffer_format(out, "%s", needs_quotes ? "'" : "");
    for (size_t i = 0; i < word.size; i++)
        buffer_add(out, word.data[i] == '\'' ? bytes_of("'\\''") : bytes_slice(word, i, 1));
    buffer_format(out, "%s", needs_quotes ? "'" : "");
}
