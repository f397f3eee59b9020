#include "base/text.h"

#include <jansson.h>

#include "unit.h"

/* Each override, embedding and isolate is closed, since compilers warn of one that is not. */
#define DIRECTION_CONTROLS \
    "\u061c\u200e\u200f\u202a\u202c\u202b\u202c\u202d\u202c\u202e\u202c" \
    "\u2066\u2069\u2067\u2069\u2068\u2069"
#define DIRECTION_ESCAPES \
    "\\u061c\\u200e\\u200f\\u202a\\u202c\\u202b\\u202c\\u202d\\u202c\\u202e\\u202c" \
    "\\u2066\\u2069\\u2067\\u2069\\u2068\\u2069"
#define NEIGHBOURS "\u061b\u061d\u200d\u2010\u2029\u202f\u2065\u206a"
#define REPLACEMENT "\xef\xbf\xbd"

TEST(test_character_size)
{
    static const struct {
        const char *name;
        bytes_t bytes;
        size_t size;
    } rows[] = {
        {"nothing", RAW(""), 0},
        {"NUL", RAW("\0"), 1},
        {"U+007F", RAW("\x7f"), 1},
        {"a lone continuation", RAW("\x80"), 0},
        {"overlong in two", RAW("\xc1\xbf"), 0},
        {"U+0080", RAW("\xc2\x80"), 2},
        {"overlong in three", RAW("\xe0\x9f\xbf"), 0},
        {"U+0800", RAW("\xe0\xa0\x80"), 3},
        {"U+D7FF", RAW("\xed\x9f\xbf"), 3},
        {"a surrogate", RAW("\xed\xa0\x80"), 0},
        {"overlong in four", RAW("\xf0\x8f\xbf\xbf"), 0},
        {"U+10000", RAW("\xf0\x90\x80\x80"), 4},
        {"U+10FFFF", RAW("\xf4\x8f\xbf\xbf"), 4},
        {"past Unicode", RAW("\xf4\x90\x80\x80"), 0},
        {"no such lead", RAW("\xf5\x80\x80\x80"), 0},
        {"cut short", {"€", 2}, 0},
        {"interrupted", RAW("\xe2\x82x"), 0},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->name, text_character_size(row->bytes), row->size);
}

/* Jansson has a UTF-8 validator of its own, so it is an independent reference. */
static bool jansson_accepts(const char *data, size_t size)
{
    json_auto_t *string = json_stringn(data, size);
    return string;
}

/* The bytes are those on either side of each boundary of UTF-8. Their sequences include overlong
 * forms, surrogates, characters past U+10FFFF and characters that are cut short. */
TEST(test_validation_agrees_with_jansson_at_every_boundary)
{
    static const unsigned char edges[] = {0x01, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf,
                                          0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xec, 0xed,
                                          0xee, 0xef, 0xf0, 0xf1, 0xf3, 0xf4, 0xf5, 0xff};
    const int count = ARRAY_LEN(edges);
    for (int size = 1, rounds = count; size <= 4; size++, rounds *= count) {
        CLEANUP(memory_free) char *data = memory_new(size, 1);
        for (int round = 0; round < rounds; round++) {
            for (int i = 0, digits = round; i < size; i++, digits /= count)
                data[i] = (char)edges[digits % count];
            int first = 1;
            while (first <= size && !jansson_accepts(data, first))
                first++;
            bytes_t bytes = {data, size};
            expect_int(round_name(round), text_character_size(bytes), first <= size ? first : 0);
            expect_int(round_name(round), text_is_clean(bytes), jansson_accepts(data, size));
        }
    }
}

TEST(test_head_leaves_out_a_character_that_is_cut_short)
{
    static const struct {
        const char *name;
        bytes_t bytes;
        size_t size;
    } rows[] = {
        {"one byte of two", RAW("a\xc2"), 1},
        {"two bytes of three", RAW("a\xe0\xa0"), 1},
        {"three bytes of U+10FFFF", RAW("a\xf4\x8f\xbf"), 1},
        {"all of U+10FFFF", RAW("a\xf4\x8f\xbf\xbf"), 5},
        {"a lone continuation", RAW("a\x80"), 2},
        {"no such lead", RAW("a\xff"), 2},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->name, text_head(row->bytes, SIZE_MAX).size, row->size);
}

TEST(test_escaping)
{
    static const struct {
        const char *name;
        void (*add)(buffer_t *, bytes_t);
        bytes_t bytes;
        const char *want;
    } rows[] = {
        {"clean keeps text", text_add_clean, RAW("é\n\x1b"), "é\n\x1b"},
        {"clean replaces", text_add_clean, RAW("x\0y\xff"), "x" REPLACEMENT "y" REPLACEMENT},
        {"clean replaces NUL at the ends", text_add_clean, RAW("\0x\0"),
         REPLACEMENT "x" REPLACEMENT},
        {"NUL inside a character", text_add_clean, RAW("\xc2\0\x80"),
         REPLACEMENT REPLACEMENT REPLACEMENT},
        {"JSON of nothing", text_add_json, {0}, "\"\""},
        {"JSON escapes", text_add_json, RAW("\"\\\n\0"), "\"\\\"\\\\\\n\\u0000\""},
        {"JSON replaces", text_add_json, RAW("é\xff"), "\"é" REPLACEMENT "\""},
        {"printable keeps layout", text_add_printable, RAW("é\t\r\n"), "é\t\r\n"},
        {"an escape sequence", text_add_printable, RAW("\x1b[2J"), "\\x1b[2J"},
        {"a lone return", text_add_printable, RAW("x\ry\r"), "x\\x0dy\\x0d"},
        {"NUL, DEL, malformed", text_add_printable, RAW("\0\x7f\xc2"), "\\x00\\x7f\\xc2"},
        {"the last C1 control", text_add_printable, RAW("\xc2\x9f"), "\\x9f"},
        {"the first after C1", text_add_printable, RAW("\xc2\xa0"), "\xc2\xa0"},
        {"direction", text_add_printable, RAW(DIRECTION_CONTROLS), DIRECTION_ESCAPES},
        {"direction in JSON", text_add_json, RAW("\\" DIRECTION_CONTROLS "\n\xc2\x9b"),
         "\"\\\\" DIRECTION_ESCAPES "\\n\\u009b\""},
        {"direction in JSON text", text_add_printable_json, RAW("[\"é" DIRECTION_CONTROLS "\"]"),
         "[\"é" DIRECTION_ESCAPES "\"]"},
        {"right-to-left letters", text_add_printable, RAW("שלום سلام"), "שלום سلام"},
        {"the neighbours of direction", text_add_printable, RAW(NEIGHBOURS), NEIGHBOURS},
        {"the neighbours in JSON text", text_add_printable_json, RAW(NEIGHBOURS), NEIGHBOURS},
        {"a control that is cut short", text_add_printable, RAW("\xe2\x80"), "\\xe2\\x80"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t got = {0};
        row->add(&got, row->bytes);
        expect_bytes(row->name, buffer_bytes(&got), bytes_of(row->want));
    }
}

TEST(test_suggestions)
{
    static const struct {
        const char *name, *typed, *offered, *best;
    } rows[] = {
        {"a missing letter", "stats", "list status", "status"},
        {"a swap is one edit", "rnu", "run", "run"},
        {"case is no edit", "LIST", "last list", "list"},
        {"two edits in three letters", "rxx", "run", ""},
        {"two edits in four letters", "lixx", "list", "list"},
        {"three edits in a long word", "abcdefghijklmxxx", "abcdefghijklmnop", "abcdefghijklmnop"},
        {"four edits in a long word", "abcdefghijklxxxx", "abcdefghijklmnop", ""},
        {"three letters more", "abcdefghijklmnopxxx", "abcdefghijklmnop", "abcdefghijklmnop"},
        {"four letters more", "abcdefghijklmnopxxxx", "abcdefghijklmnop", ""},
        {"three letters of the front", "qua", "quarantine", "quarantine"},
        {"two letters of the front", "qu", "quarantine", ""},
        {"the nearest wins", "relese", "reless2 release", "release"},
        {"the first wins a tie", "cat", "car cap", "car"},
    };
    for (EACH_ROW(row, rows)) {
        suggestion_t suggestion = {.typed = bytes_of(row->typed)};
        for (bytes_t rest = bytes_of(row->offered), name; bytes_split(&rest, ' ', &name);)
            suggestion_offer(&suggestion, name);
        expect_bytes(row->name, bytes_of(suggestion.best), bytes_of(row->best));
    }
}

TEST(test_suggestions_pass_over_long_words)
{
    static const struct {
        const char *name;
        size_t typed, offered, best;
    } rows[] = {
        {"both fit", 255, 255, 255},
        {"the name is too long", 255, 256, 0},
        {"the word is too long", 256, 255, 0},
    };
    char letters[256];
    memset(letters, 'a', sizeof(letters));
    for (EACH_ROW(row, rows)) {
        suggestion_t suggestion = {.typed = {letters, row->typed}};
        suggestion_offer(&suggestion, (bytes_t){letters, row->offered});
        expect_int(row->name, strlen(suggestion.best), row->best);
    }
}

TEST(test_head_and_tail_keep_the_most_whole_characters)
{
    uint64_t seed = 1;
    CLEANUP(buffer_free) buffer_t buffer = {0};
    add_random_text(&buffer, &seed, 200);
    bytes_t text = buffer_bytes(&buffer);
    for (int limit = 0; limit <= 202; limit++) {
        size_t head = MIN(limit, 200), tail = head;
        while (!text_is_clean(bytes_slice(text, 0, head)))
            head--;
        while (!text_is_clean(bytes_slice(text, 200 - tail, tail)))
            tail--;
        expect_bytes(round_name(limit), text_head(text, limit), bytes_slice(text, 0, head));
        expect_bytes(round_name(limit), text_tail(text, limit),
                     bytes_slice(text, 200 - tail, tail));
    }
}

TEST(test_any_bytes_come_out_safe)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        const char *name = round_name(round);
        CLEANUP(buffer_free) buffer_t source = {0}, clean = {0}, json = {0}, printable = {0};
        add_random_text(&source, &seed, random_below(&seed, 16));
        for (int i = 0; i < round % 4; i++)
            mutate(&source, &seed);
        CLEANUP(memory_free) char *copy = exact_copy(buffer_bytes(&source));
        bytes_t bytes = {copy, source.size};

        json_auto_t *reference = json_stringn(copy, bytes.size);
        expect_int(name, text_is_clean(bytes), reference && !memchr(copy, 0, bytes.size));
        expect(name, text_head(bytes, SIZE_MAX).size + 3 >= bytes.size);
        expect(name, text_tail(bytes, SIZE_MAX).size + 3 >= bytes.size);

        text_add_clean(&clean, bytes);
        expect(name, text_is_clean(buffer_bytes(&clean)));
        expect_int(name, bytes_equal(buffer_bytes(&clean), bytes), text_is_clean(bytes));

        text_add_json(&json, bytes);
        json_auto_t *read = json_loads(json.data, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        expect(name, json_is_string(read) && (!reference || json_equal(read, reference)));

        text_add_printable(&printable, bytes);
        expect(name, text_is_clean(buffer_bytes(&printable)));
        expect(name, !strpbrk(printable.data, "\a\b\v\f\x0e\x1b\x7f"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_character_size),
        cmocka_unit_test(test_validation_agrees_with_jansson_at_every_boundary),
        cmocka_unit_test(test_head_leaves_out_a_character_that_is_cut_short),
        cmocka_unit_test(test_escaping),
        cmocka_unit_test(test_suggestions),
        cmocka_unit_test(test_suggestions_pass_over_long_words),
        cmocka_unit_test(test_head_and_tail_keep_the_most_whole_characters),
        cmocka_unit_test(test_any_bytes_come_out_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
