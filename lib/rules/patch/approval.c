#include "rules/patch/approval.h"

typedef bool alike_t(const json_t *one, const json_t *other);

static bool are_equal(const json_t *one, const json_t *other)
{
    return json_equal(one, other);
}

/* Returns the first ":LINE:" of a reason, which is empty and at the reason's end if it has none. */
static bytes_t find_line(const char *reason)
{
    const char *colon = strchrnul(reason, ':');
    size_t digits = *colon ? strspn(colon + 1, "0123456789") : 0;
    if (digits > 0 && colon[1 + digits] == ':')
        return (bytes_t){colon, digits + 2};
    return (bytes_t){reason + strlen(reason), 0};
}

/* A finding's reason begins with "PATH:LINE:", and other commits move that line. */
static bool are_same_reason(const json_t *one, const json_t *other)
{
    const char *first = json_string_value(one), *second = json_string_value(other);
    if (!first || !second)
        return false;
    bytes_t first_line = find_line(first), second_line = find_line(second);
    return bytes_equal((bytes_t){first, first_line.data - first},
                       (bytes_t){second, second_line.data - second}) &&
           string_is(first_line.data + first_line.size, second_line.data + second_line.size);
}

static bool have_same(const json_t *one, const json_t *other, const char *key)
{
    const json_t *first = json_object_get(one, key), *second = json_object_get(other, key);
    return first == second || json_equal(first, second);
}

/* A finding that has neither key is compared whole. */
static bool are_same_finding(const json_t *one, const json_t *other)
{
    if (!json_object_get(one, "path") || !json_object_get(one, "message"))
        return json_equal(one, other);
    return have_same(one, other, "path") && have_same(one, other, "message");
}

/* Whether each item of the array `now` has one of its own in the array `seen`. */
static bool is_within(const json_t *now, const json_t *seen, alike_t *are_alike)
{
    json_auto_t *left = json_array();
    json_array_extend(left, (json_t *)seen);
    for (size_t i = 0; i < json_array_size(now); i++) {
        size_t match = 0;
        while (match < json_array_size(left) &&
               !are_alike(json_array_get(now, i), json_array_get(left, match)))
            match++;
        if (json_array_remove(left, match) < 0)
            return false;
    }
    return true;
}

static bool has_nothing_new(const json_t *now, const json_t *seen, const char *key,
                            alike_t *are_alike)
{
    return is_within(json_object_get(now, key), json_object_get(seen, key), are_alike);
}

static bool has_ambiguous_hunk(shown_t shown)
{
    const json_t *hunks = json_object_get(shown.lists, "hunks");
    for (size_t i = 0; i < json_array_size(hunks); i++)
        if (json_object_get(json_array_get(hunks, i), "ambiguous"))
            return true;
    return false;
}

/* A hunk goes wherever its lines match. If they match in one place only, other commits have merely
 * moved that place. But a bot's own base could have shown the hunk among harmless neighbours. */
static bool is_same_change(shown_t seen, shown_t now, bool bot_chose_base)
{
    if (seen.base.data && bytes_equal(seen.base, now.base))
        return true;
    return !has_ambiguous_hunk(seen) && !has_ambiguous_hunk(now) &&
           (!bot_chose_base || have_same(now.lists, seen.lists, "hunks"));
}

bool approval_holds(shown_t seen, shown_t now, bool bot_chose_base)
{
    /* Some reasons only count things, and these lists name them. */
    static const char *const lists[] = {"changed",  "removed_tests", "base_test_failures",
                                        "unsteady", "new_failures",  "new_errors"};

    /* Reasons past the limit are dropped, so a full list may hide a new one. */
    size_t count = json_array_size(now.reasons);
    if (count == 0 || count >= REASONS_MAX ||
        !is_within(now.reasons, seen.reasons, are_same_reason) ||
        !has_nothing_new(now.evidence, seen.evidence, "findings", are_same_finding) ||
        !has_nothing_new(now.evidence, seen.evidence, "paths", are_equal))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        if (!has_nothing_new(now.lists, seen.lists, lists[i], are_equal))
            return false;
    return is_same_change(seen, now, bot_chose_base);
}
