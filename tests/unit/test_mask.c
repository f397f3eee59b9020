#include <jansson.h>

#include "base/text.h"
#include "unit.h"
#include "worker/secrets/mask.h"

#define KEY "sk_live_4eC39HqLyjWDarjtT1zdp7dc"
#define AWKWARD "p@ss/\"w\\rd\" <é>&"
#define LINES "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nq8Zx7w==\n"

static mask_t *mask_of(const char *secret)
{
    json_auto_t *values = json_pack("{s:s, s:s}", "ONE", secret, "OTHER", "hunter22");
    CLEANUP(memory_free) char *text = json_dumps(values, 0);
    return mask_new(bytes_of(text));
}

/* The encoded rows were made with coreutils' base64, xxd and Python's standard library. */
TEST(test_texts)
{
    static const struct {
        const char *name, *secret, *text, *masked;
    } rows[] = {
        {"no secret", KEY, "sk_live_4eC is too short to tell", "sk_live_4eC is too short to tell"},
        {"whole", KEY, "key=" KEY "\n", "key=***\n"},
        {"two secrets", KEY, KEY " hunter22 hunter2", "*** *** hunter2"},
        {"side by side", KEY, "[" KEY KEY "hunter22]", "[***]"},
        {"cut by pytest", KEY, "'sk_live_4eC3...DarjtT1zdp7dc' == 'x'", "'***...***' == 'x'"},
        {"base64", "hunter22", "aHVudGVyMjI=\n", "***\n"},
        {"base64 with a line's end", "hunter22", "aHVudGVyMjIK", "***IK"},
        {"base64 after one byte", "hunter22", "Omh1bnRlcjIy", "Om***"},
        {"base64 after two bytes", "hunter22", "dTpodW50ZXIyMg==", "dTp***g=="},
        {"base64 for URLs", ">>>~~~???", "Pj4-fn5-Pz8_ Pj4+fn5+Pz8/", "*** ***"},
        {"a host's name", KEY, "sk_live_4ec39hqlyjwdarjtt1zdp7dc.example", "***.example"},
        {"hexadecimal", "hunter2?", "68756e746572323f 68756E746572323F", "*** ***"},
        {"JSON", AWKWARD, "\"p@ss/\\\"w\\\\rd\\\" <é>&\"", "\"***\""},
        {"JSON in ASCII", AWKWARD, "\"p@ss/\\\"w\\\\rd\\\" <\\u00e9>&\"", "\"***\""},
        {"Python's repr", AWKWARD, "'p@ss/\"w\\\\rd\" <é>&'", "'***'"},
        {"a URL", AWKWARD, "?k=p%40ss%2F%22w%5Crd%22%20%3C%C3%A9%3E%26#", "?k=***#"},
        {"a form", AWKWARD, "k=p%40ss%2F%22w%5Crd%22+%3C%C3%A9%3E%26", "k=***"},
        {"XML", AWKWARD, "a=\"p@ss/&quot;w\\rd&quot; &lt;é&gt;&amp;\"", "a=\"***\""},
        {"lines", LINES, "[" LINES "]", "[***]"},
        {"a terminal's lines", "ab\ncd\nef\ngh", "ab\r\ncd\r\nef\r\ngh", "***"},
        {"lines with a prefix", LINES, "E MIIEvQIBADANBgkqhkiG9w0BAQEFAASC|E q8Zx7w==|",
         "E ***|E ***|"},
        {"indentation", "{\n              \"a\": 1}", "x              y", "x              y"},
        {"half a character", "ééééééééé", "aééééééèb", "a***b"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(mask_destroy) mask_t *mask = mask_of(row->secret);
        CLEANUP(buffer_free) buffer_t text = {0};
        buffer_add(&text, bytes_of(row->text));
        mask_text(mask, &text);
        expect_bytes(row->name, buffer_bytes(&text), bytes_of(row->masked));
    }
}

TEST(test_json)
{
    static const struct {
        const char *name, *json, *masked;
    } rows[] = {
        {"the rest is not re-encoded", "{\"a\": [1e400, \"\\u00e9\\/\"],\n\"b\":\"x" KEY "\"}",
         "{\"a\": [1e400, \"\\u00e9\\/\"],\n\"b\":\"x***\"}"},
        {"needless escapes", "[\"\\u0068unter\\u00322\\n\"]", "[\"***\\n\"]"},
        {"a key", "{\"hunter22\":0}", "{\"***\":0}"},
        {"after an escaped quote", "\"\\\\\\\"hunter22\"", "\"\\\\\\\"***\""},
        {"after a NUL", "\"\\u0000hunter22\"", "\"\\u0000***\""},
        {"a lone surrogate", "\"\\ud800hunter22\"", "\"\\\\ud800***\""},
        {"an unfinished string", "[1,\"hunter22\\", "[1,"},
    };
    CLEANUP(mask_destroy) mask_t *mask = mask_of(KEY);
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t json = {0};
        buffer_add(&json, bytes_of(row->json));
        mask_json(mask, &json);
        expect_bytes(row->name, buffer_bytes(&json), bytes_of(row->masked));
    }
}

TEST(test_a_number_that_holds_a_secret_becomes_a_string)
{
    CLEANUP(mask_destroy) mask_t *mask = mask_of("4929000012345");
    CLEANUP(buffer_free) buffer_t json = {0};
    buffer_add(&json, BYTES("[4929000012345,true,{\"a\":-4929000012345.0e1},4929000012,false]"));
    mask_json(mask, &json);
    expect_bytes("in a list", buffer_bytes(&json),
                 BYTES("[\"***\",true,{\"a\":\"***\"},4929000012,false]"));
    buffer_set(&json, BYTES("4929000012345"));
    mask_json(mask, &json);
    expect_bytes("alone", buffer_bytes(&json), BYTES("\"***\""));
}

TEST(test_a_file_is_changed_only_for_more_than_a_common_piece)
{
    CLEANUP(mask_destroy) mask_t *mask = mask_of("https://hooks.example.com/services/T0/" KEY);
    assert_false(mask_finds_secret(mask, BYTES("see https://hooks.example.com/services/")));
    assert_true(mask_finds_secret(mask, BYTES("example.com/services/T0/" KEY)));
    CLEANUP(buffer_free) buffer_t file = {0};
    buffer_add(&file, BYTES("\0\xffhunter22\0sk_live_4eC3."));
    assert_true(mask_finds_secret(mask, buffer_bytes(&file)));
    mask_overwrite(mask, &file);
    expect_bytes("overwritten", buffer_bytes(&file), BYTES("\0\xff********\0************."));
}

TEST(test_a_stream_holds_back_only_what_may_begin_a_secret)
{
    CLEANUP(mask_destroy) mask_t *mask = mask_of(KEY);
    CLEANUP(mask_stream_free) mask_stream_t stream = {mask};
    expect_bytes("a line", mask_stream_add(&stream, BYTES("started\n")), BYTES("started\n"));
    expect_bytes("a start", mask_stream_add(&stream, BYTES("> hunt")), BYTES("> "));
    expect_bytes("its end", mask_stream_add(&stream, BYTES("er22 hun")), BYTES("*** "));
    expect_bytes("no secret", mask_stream_end(&stream), BYTES("hun"));

    CLEANUP(mask_stream_free) mask_stream_t plain = {mask_new(BYTES_NONE)};
    expect_bytes("no mask", mask_stream_add(&plain, BYTES("hunter22")), BYTES("hunter22"));
}

/* A small alphabet makes the text full of near misses and of overlaps. */
static void add_letters(buffer_t *out, uint64_t *seed, size_t count)
{
    static const char *const letters[] = {"x", "y", "z", "é", "\"", "\\"};
    while (count-- > 0)
        buffer_add(out, bytes_of(random_pick(seed, letters)));
}

static bool has_piece_of(bytes_t text, bytes_t secret)
{
    size_t size = MIN(secret.size, MASK_PIECE_BYTES);
    for (size_t at = 0; at + size <= secret.size; at++)
        if (text.size > 0 && memmem(text.data, text.size, secret.data + at, size))
            return true;
    return false;
}

TEST(test_no_piece_survives_however_the_text_is_cut_or_quoted)
{
    uint64_t seed = 16;
    for (int round = 0; round < 300; round++) {
        CLEANUP(buffer_free) buffer_t secret = {0};
        CLEANUP(buffer_free) buffer_t text = {0};
        add_letters(&secret, &seed, 8 + random_below(&seed, 30));
        for (int part = 0; part < 8; part++) {
            add_letters(&text, &seed, random_below(&seed, 10));
            size_t size = part % 2 ? secret.size : random_below(&seed, secret.size);
            buffer_add(&text, text_head(buffer_bytes(&secret), size));
        }
        buffer_add(&text, BYTES("|the end"));
        CLEANUP(mask_destroy) mask_t *mask = mask_of(secret.data);

        CLEANUP(mask_stream_free) mask_stream_t whole = {mask};
        CLEANUP(mask_stream_free) mask_stream_t cut = {mask};
        CLEANUP(buffer_free) buffer_t at_once = {0};
        CLEANUP(buffer_free) buffer_t in_pieces = {0};
        buffer_add(&at_once, mask_stream_add(&whole, buffer_bytes(&text)));
        buffer_add(&at_once, mask_stream_end(&whole));
        for (bytes_t rest = buffer_bytes(&text); rest.size > 0;)
            buffer_add(&in_pieces, mask_stream_add(&cut, random_piece(&rest, &seed, 15)));
        buffer_add(&in_pieces, mask_stream_end(&cut));
        const char *name = round_name(round);
        expect_bytes(name, buffer_bytes(&in_pieces), buffer_bytes(&at_once));
        expect(name, !has_piece_of(buffer_bytes(&at_once), buffer_bytes(&secret)));
        expect_mention(name, at_once.data, MASK_MARK "|the end");

        CLEANUP(buffer_free) buffer_t json = {0};
        text_add_json(&json, buffer_bytes(&text));
        mask_json(mask, &json);
        mask_text(mask, &text);
        json_auto_t *decoded = json_loads(json.data, JSON_DECODE_ANY, NULL);
        expect_bytes(name, bytes_of(json_string_value(decoded)), buffer_bytes(&text));
        expect(name, !has_piece_of(buffer_bytes(&text), buffer_bytes(&secret)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_texts),
        cmocka_unit_test(test_json),
        cmocka_unit_test(test_a_number_that_holds_a_secret_becomes_a_string),
        cmocka_unit_test(test_a_file_is_changed_only_for_more_than_a_common_piece),
        cmocka_unit_test(test_a_stream_holds_back_only_what_may_begin_a_secret),
        cmocka_unit_test(test_no_piece_survives_however_the_text_is_cut_or_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
