#include "rules/version.h"

#include <ctype.h>

#define COUNTER_DIGITS_MAX 15

bytes_t version_canonical(bytes_t label)
{
    bool prefixed = label.size > 1 && tolower((unsigned char)label.data[0]) == 'v' &&
                    isdigit((unsigned char)label.data[1]);
    return bytes_slice(label, prefixed, SIZE_MAX);
}

/* Returns the highest N among the labels that read PREFIX followed by N, or `floor` if that is
 * higher. */
static int64_t highest(const char *prefix, int64_t floor, const bytes_t *used, size_t used_count)
{
    for (size_t i = 0; i < used_count; i++) {
        if (!bytes_is(bytes_slice(used[i], 0, strlen(prefix)), prefix))
            continue;
        CLEANUP(memory_free)
        char *digits = bytes_string(bytes_slice(used[i], strlen(prefix), SIZE_MAX));
        size_t count = strspn(digits, "0123456789");
        if (count > 0 && count <= COUNTER_DIGITS_MAX && !digits[count])
            floor = MAX(floor, strtoll(digits, NULL, 10));
    }
    return floor;
}

static bool is_used(bytes_t label, const bytes_t *used, size_t used_count)
{
    for (size_t i = 0; i < used_count; i++)
        if (bytes_equal(used[i], label))
            return true;
    return false;
}

char *version_next(bytes_t declared, const bytes_t *used, size_t used_count)
{
    CLEANUP(memory_free)
    char *label = declared.size > 0
                      ? bytes_string(version_canonical(declared))
                      : string_format("0.1.%" PRId64, highest("0.1.", -1, used, used_count) + 1);
    if (!is_used(bytes_of(label), used, used_count))
        return string_format("%s", label);
    CLEANUP(memory_free) char *prefix = string_format("%s+", label);
    return string_format("%s%" PRId64, prefix, highest(prefix, 1, used, used_count) + 1);
}

typedef struct {
    int64_t major, minor;
} release_t;

static int64_t take_number(bytes_t *rest)
{
    int64_t number = 0;
    bytes_t part = BYTES_NONE;
    bytes_split(rest, '.', &part);
    for (size_t i = 0; i < MIN(part.size, COUNTER_DIGITS_MAX); i++) {
        if (!isdigit((unsigned char)part.data[i]))
            break;
        number = 10 * number + (part.data[i] - '0');
    }
    return number;
}

static release_t next_release(const bytes_t *promoted, size_t count)
{
    release_t next = {count == 0, 0};
    for (size_t i = 0; i < count; i++) {
        bytes_t rest = promoted[i];
        int64_t major = take_number(&rest), minor = take_number(&rest);
        if (major > next.major || (major == next.major && minor >= next.minor))
            next = (release_t){major, minor + 1};
    }
    return next;
}

char *version_promoted(bytes_t label, bytes_t declared, const bytes_t *promoted,
                       size_t promoted_count, const bytes_t *used, size_t used_count)
{
    if (declared.size > 0 && !is_used(version_canonical(declared), promoted, promoted_count))
        return bytes_string(label);
    for (release_t next = next_release(promoted, promoted_count);; next.minor++) {
        char *candidate = string_format("%" PRId64 ".%" PRId64 ".0", next.major, next.minor);
        if (!is_used(bytes_of(candidate), used, used_count))
            return candidate;
        free(candidate);
    }
}
