#include "base/json_scan.h"

#include <ctype.h>

#include "base/text.h"

static int peek(const json_scan_t *self)
{
    return self->offset < self->text.size ? (unsigned char)self->text.data[self->offset] : -1;
}

/* Steps over the next byte if it is one of `set`. */
static bool take_any(json_scan_t *self, const char *set)
{
    bool found = peek(self) > 0 && strchr(set, peek(self));
    self->offset += found;
    return found;
}

static void skip_space(json_scan_t *self)
{
    for (int c = peek(self); c == ' ' || c == '\t' || c == '\r' || c == '\n'; c = peek(self))
        self->offset++;
}

static int fail(json_scan_t *self, const char *problem)
{
    self->problem = peek(self) < 0 ? "the text ends too early" : problem;
    return -EINVAL;
}

bool json_scan_take(json_scan_t *self, char character)
{
    skip_space(self);
    bool found = peek(self) == character;
    self->offset += found;
    return found;
}

bool json_scan_at_end(json_scan_t *self)
{
    skip_space(self);
    return peek(self) < 0;
}

static int scan_escape(json_scan_t *self)
{
    if (take_any(self, "\"\\/bfnrt"))
        return 0;
    if (!take_any(self, "u"))
        return fail(self, "an unknown escape (a backslash is written \\\\)");
    for (int i = 0; i < 4; i++, self->offset++)
        if (!isxdigit(peek(self)))
            return fail(self, "expected four hexadecimal digits after \\u");
    return 0;
}

/* Scans the rest of a string whose opening quote has been taken. */
static int scan_string(json_scan_t *self)
{
    for (;;) {
        int c = peek(self);
        if (c < 0x20)
            return fail(self, "a line break or control character inside a string");
        size_t size =
            c < 0x80 ? 1 : text_character_size(bytes_slice(self->text, self->offset, SIZE_MAX));
        if (size == 0)
            return fail(self, "bytes that are not UTF-8");
        self->offset += size;
        if (c == '"')
            return 0;
        if (c == '\\' && scan_escape(self) < 0)
            return -EINVAL;
    }
}

static bool take_digits(json_scan_t *self)
{
    size_t start = self->offset;
    while (isdigit(peek(self)))
        self->offset++;
    return self->offset > start;
}

static int scan_number(json_scan_t *self)
{
    take_any(self, "-");
    bool valid = take_any(self, "0") || take_digits(self);
    if (valid && take_any(self, "."))
        valid = take_digits(self);
    if (valid && take_any(self, "eE")) {
        take_any(self, "+-");
        valid = take_digits(self);
    }
    return valid ? 0 : fail(self, "expected a digit");
}

static int scan_word(json_scan_t *self)
{
    static const char *const words[] = {"true", "false", "null"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (bytes_is(bytes_slice(self->text, self->offset, strlen(words[i])), words[i])) {
            self->offset += strlen(words[i]);
            return 0;
        }
    }
    return fail(self, "expected a value (a string takes double quotes; true, false and null are "
                      "in lower case)");
}

static int scan_key(json_scan_t *self)
{
    if (!json_scan_take(self, '"'))
        return fail(self, "expected a key in double quotes");
    if (scan_string(self) < 0)
        return -EINVAL;
    return json_scan_take(self, ':') ? 0 : fail(self, "expected ':'");
}

static int scan_value(json_scan_t *self, int depth)
{
    if (json_scan_take(self, '"'))
        return scan_string(self);
    if (peek(self) == '-' || isdigit(peek(self)))
        return scan_number(self);
    bool object = peek(self) == '{';
    if (!object && peek(self) != '[')
        return scan_word(self);
    if (depth >= MIN(self->depth_max, JSON_DEPTH_CEILING)) {
        self->problem = "nested too deeply";
        return -E2BIG;
    }

    self->offset++;
    char closer = object ? '}' : ']';
    if (json_scan_take(self, closer))
        return 0;
    do {
        int r = object ? scan_key(self) : 0;
        if (r == 0)
            r = scan_value(self, depth + 1);
        if (r < 0)
            return r;
    } while (json_scan_take(self, ','));
    if (json_scan_take(self, closer))
        return 0;
    return fail(self, object ? "expected ',' or '}'" : "expected ',' or ']'");
}

int json_scan_value(json_scan_t *self, bytes_t *ret_value)
{
    skip_space(self);
    size_t start = self->offset;
    int r = scan_value(self, 0);
    if (r == 0 && ret_value)
        *ret_value = bytes_slice(self->text, start, self->offset - start);
    return r;
}

int json_scan_whole(json_scan_t *self, bytes_t *ret_value)
{
    int r = json_scan_value(self, ret_value);
    return r < 0 || json_scan_at_end(self) ? r : fail(self, "more text after the value");
}

bool json_scan_next(json_scan_t *self, bytes_t *ret_key, bytes_t *ret_value)
{
    if (self->offset == 0)
        self->offset++;
    else if (!json_scan_take(self, ','))
        return false;
    return (!ret_key || (json_scan_value(self, ret_key) == 0 && json_scan_take(self, ':'))) &&
           json_scan_value(self, ret_value) == 0;
}

bytes_t json_scan_member(bytes_t object, const char *name)
{
    json_scan_t scan = {object, JSON_DEPTH_CEILING};
    for (bytes_t key, value;
         object.size > 0 && object.data[0] == '{' && json_scan_next(&scan, &key, &value);)
        if (bytes_is(bytes_slice(key, 1, key.size - 2), name))
            return bytes_is(value, "null") ? BYTES_NONE : value;
    return BYTES_NONE;
}
