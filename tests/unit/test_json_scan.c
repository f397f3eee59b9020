#include "base/json_scan.h"

#include <jansson.h>

#include "unit.h"

TEST(test_accepts_what_a_decoder_would_spoil)
{
    static const struct {
        const char *name, *text;
    } rows[] = {
        {"a big integer", "123456789012345678901234567890"},
        {"a huge exponent", "-1.5E+9999"},
        {"an escaped NUL", "{\"\\u0000\":\"\\u0000\"}"},
        {"a lone surrogate", "\"\\uD800\""},
        {"a repeated key", "{\"a\":1,\"a\":2}"},
    };
    for (EACH_ROW(row, rows)) {
        json_scan_t scan = {bytes_of(row->text), 8};
        bytes_t value;
        expect_int(row->name, json_scan_whole(&scan, &value), 0);
        expect_bytes(row->name, value, scan.text);
    }
}

TEST(test_says_what_is_wrong_and_where)
{
    static const struct {
        const char *name;
        bytes_t text;
        size_t offset;
        const char *problem;
    } rows[] = {
        {"absent", {0}, 0, "ends too early"},
        {"an open string", RAW("\"ab"), 3, "ends too early"},
        {"an open array", RAW("[1 "), 3, "ends too early"},
        {"single quotes", RAW("['a']"), 1, "double quotes"},
        {"Python's True", RAW("True"), 0, "lower case"},
        {"NaN", RAW("NaN"), 0, "expected a value"},
        {"a last comma", RAW("[1,]"), 3, "expected a value"},
        {"a bare key", RAW("{a:1}"), 1, "expected a key"},
        {"no colon", RAW("{\"a\" 1}"), 5, "':'"},
        {"the wrong closer", RAW("[1}"), 2, "']'"},
        {"a leading zero", RAW("01"), 1, "more text"},
        {"no fraction", RAW("[1.]"), 3, "digit"},
        {"no exponent", RAW("[1e+]"), 4, "digit"},
        {"an unknown escape", RAW("\"\\x\""), 2, "unknown escape"},
        {"an escaped raw NUL", RAW("\"\\\0\""), 2, "unknown escape"},
        {"a short \\u", RAW("\"\\u123\""), 6, "hexadecimal"},
        {"a raw line break", RAW("\"\n\""), 1, "line break"},
        {"malformed UTF-8", RAW("\"\xff\""), 1, "UTF-8"},
        {"NUL after the value", RAW("1\0"), 1, "more text"},
    };
    for (EACH_ROW(row, rows)) {
        json_scan_t scan = {row->text, 8};
        expect_int(row->name, json_scan_whole(&scan, NULL), -EINVAL);
        expect_int(row->name, scan.offset, row->offset);
        expect_mention(row->name, scan.problem, row->problem);
    }
}

TEST(test_depth)
{
    static const struct {
        const char *name, *opener, *closer;
        int levels, depth_max, result;
    } rows[] = {
        {"below the limit", "[", "]", 199, 200, 0},
        {"at the limit", "[", "]", 200, 200, 0},
        {"above the limit", "[", "]", 201, 200, -E2BIG},
        {"objects at the limit", "{\"a\":", "}", 200, 200, 0},
        {"objects above the limit", "{\"a\":", "}", 201, 200, -E2BIG},
        {"at the ceiling", "[", "]", JSON_DEPTH_CEILING, INT32_MAX, 0},
        {"above the ceiling", "[", "]", JSON_DEPTH_CEILING + 1, INT32_MAX, -E2BIG},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t text = {0};
        add_repeated(&text, row->opener, row->levels);
        buffer_add(&text, BYTES("0"));
        add_repeated(&text, row->closer, row->levels);
        json_scan_t scan = {buffer_bytes(&text), row->depth_max};
        expect_int(row->name, json_scan_whole(&scan, NULL), row->result);
    }
}

static void add_random_json(buffer_t *out, uint64_t *seed, int depth)
{
    static const char *const spaces[] = {"", "", " ", "\t\r\n"};
    static const char *const scalars[] = {"true",         "false",
                                          "null",         "0",
                                          "-0",           "42",
                                          "-17.25",       "1e5",
                                          "2.5E-3",       "\"\"",
                                          "\"]},:\"",     "\"é€😀\"",
                                          "\"\\\"\\\\\"", "\"\\/\\b\\f\\n\\r\\t\\u00e9\""};
    size_t kind = depth < 4 ? random_below(seed, 3) : 0;
    if (kind == 0) {
        buffer_add(out, bytes_of(random_pick(seed, scalars)));
        return;
    }
    bool object = kind == 1;
    buffer_format(out, "%c", object ? '{' : '[');
    for (size_t i = 0, count = random_below(seed, 4); i < count; i++) {
        buffer_format(out, "%s%s", i ? "," : "", random_pick(seed, spaces));
        if (object)
            buffer_format(out, "\"k%zu\"%s:", i, random_pick(seed, spaces));
        add_random_json(out, seed, depth + 1);
    }
    buffer_format(out, "%s%c", random_pick(seed, spaces), object ? '}' : ']');
}

TEST(test_finds_the_end_of_generated_values)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        const char *name = round_name(round);
        CLEANUP(buffer_free) buffer_t value = {0}, text = {0};
        add_random_json(&value, &seed, 0);
        buffer_format(&text, " %s ,\n%s\n", value.data, value.data);
        json_scan_t scan = {buffer_bytes(&text), 4};
        for (int i = 0; i < 2; i++) {
            bytes_t found;
            expect(name, !json_scan_at_end(&scan));
            expect_int(name, json_scan_value(&scan, &found), 0);
            expect_bytes(name, found, buffer_bytes(&value));
            expect_int(name, json_scan_take(&scan, ','), i == 0);
        }
        expect(name, json_scan_at_end(&scan));
    }
}

/* Jansson refuses some JSON that it cannot hold, and overlooks a raw NUL after a number or word. */
static bool is_fair_oracle(bytes_t text, const json_t *value, const json_error_t *error)
{
    if (value)
        return !memchr(text.data, 0, text.size);
    return json_error_code(error) != json_error_numeric_overflow &&
           json_error_code(error) != json_error_null_byte_in_key &&
           !strstr(error->text, "invalid Unicode");
}

TEST(test_mutations_agree_with_jansson)
{
    uint64_t seed = 2;
    int accepted = 0, refused = 0;
    for (int round = 0; round < 10000; round++) {
        CLEANUP(buffer_free) buffer_t text = {0};
        add_random_json(&text, &seed, 1);
        for (int i = 0; i <= round % 2; i++)
            mutate(&text, &seed);
        CLEANUP(memory_free) char *copy = exact_copy(buffer_bytes(&text));
        json_scan_t scan = {{copy, text.size}, 200};
        int r = json_scan_whole(&scan, NULL);
        expect(round_name(round), scan.offset <= text.size && (r == 0 || scan.problem));

        json_error_t error;
        json_auto_t *value = json_loadb(copy, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
        if (!is_fair_oracle(scan.text, value, &error))
            continue;
        expect_int(text.data, r, value ? 0 : -EINVAL);
        accepted += r == 0;
        refused += r < 0;
    }
    assert_true(accepted > 1000 && refused > 1000);
}

TEST(test_members)
{
    bytes_t object = BYTES("{\"a\": {\"b\": 1}, \"c\": null, \"b\" : [\"}\"]}");
    expect_bytes("not the inner one", json_scan_member(object, "b"), BYTES("[\"}\"]"));
    assert_false(json_scan_member(object, "c").data || json_scan_member(object, "d").data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_accepts_what_a_decoder_would_spoil),
        cmocka_unit_test(test_says_what_is_wrong_and_where),
        cmocka_unit_test(test_depth),
        cmocka_unit_test(test_members),
        cmocka_unit_test(test_finds_the_end_of_generated_values),
        cmocka_unit_test(test_mutations_agree_with_jansson),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
