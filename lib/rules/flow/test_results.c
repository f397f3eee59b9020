#include "rules/flow/test_results.h"

#include <math.h>

static const char *const outcomes[TEST_RESULT_COUNT] = {
    [TEST_PASSED] = "passed",
    [TEST_SKIPPED] = "skipped",
    [TEST_FAILED] = "failed",
    [TEST_ERROR] = "error",
};

static test_t decode_test(decoding_t *decoding, json_t *json)
{
    test_t test = {"", .wall_ms = NAN};
    const char *outcome = NULL;
    json_t *detail = NULL, *wall_ms = NULL;
    int is_example = false, is_collecting = false, needs_all = false, has_hung = false;
    decode_unpack(decoding, json, "{s:s, s:s, s:o, s?o, s?b, s?b, s?b, s?b}", "name", &test.name,
                  "outcome", &outcome, "detail", &detail, "wall_ms", &wall_ms, "example",
                  &is_example, "collecting", &is_collecting, "whole", &needs_all, "hung",
                  &has_hung);
    test.result = decode_word(decoding, outcome, outcomes, ARRAY_LEN(outcomes));
    test.detail = decode_text_or_null(decoding, detail);
    if (test.detail)
        arena_keep_json(decoding->arena, json_incref(detail));
    if (json_is_number(wall_ms))
        test.wall_ms = json_number_value(wall_ms);
    test.is_example = is_example;
    test.is_collecting = is_collecting;
    test.needs_all = needs_all;
    test.has_hung = has_hung;
    return test;
}

test_results_t test_results_decode(decoding_t *decoding, const json_t *array)
{
    test_results_t self = {.places = arena_keep_json(decoding->arena, json_object())};
    self.items = decode_items(decoding, array, sizeof(test_t), &self.count);
    for (size_t i = 0; i < self.count && !decoding->flaw; i++) {
        test_t *test = &self.items[i];
        *test = decode_test(decoding, json_array_get(array, i));
        json_object_set_new(self.places, test->name, json_integer((json_int_t)i));
        /* A suite can have 100,000 tests, so each name is kept only once, as its key. */
        test->name = json_object_iter_key(json_object_iter_at(self.places, test->name));
    }
    return self;
}

const test_t *test_results_find(const test_results_t *self, const char *name)
{
    const json_t *place = self ? json_object_get(self->places, name) : NULL;
    return place ? &self->items[json_integer_value(place)] : NULL;
}

test_result_t test_results_get(const test_results_t *self, const char *name)
{
    const test_t *test = test_results_find(self, name);
    return test ? test->result : TEST_ABSENT;
}

size_t test_results_count(const test_results_t *self, test_result_t result)
{
    size_t count = 0;
    ITEMS_EACH (test, *self)
        count += test->result == result;
    return count;
}

const char *test_result_name(test_result_t result)
{
    return result == TEST_ABSENT ? "gone" : outcomes[result];
}
