/* The decoders of jobs' reports. No missing key may be read as zero. */
#include "reports.h"

/* Each has only keys that it must have. Single quotes stand for double ones. */
static const struct {
    kind_t kind;
    const char *text;
} least[] = {
    {KIND_TEST, "{'passed': true, 'imported': true,"
                " 'tests': [{'name': 'a', 'outcome': 'passed', 'detail': null}]}"},
    {KIND_TEST, "{'passed': false, 'reason': 'r', 'tests': []}"},
    {KIND_PREPARE, "{'tags': [], 'tags_and_version': [], 'outline': 'o'}"},
    {KIND_PLAN, "{'example': [{'label': 'l'}], 'earlier': [], 'derived': [], 'huge': []}"},
    {KIND_PLAN, "{'problem': 'p'}"},
    {KIND_SCAN, "{'bandit': '1', 'findings':"
                " [{'file': 'f', 'line': 1, 'severity': 'low', 'rule': 'r', 'message': 'm'}]}"},
    {KIND_SURVEY, "{'unusable': 'u'}"},
    {KIND_SURVEY, "{'tree': 't', 'entropy': {'files': 1, 'bits': 2.5}, 'plan': {'text': '',"
                  " 'why_no_shards': null, 'setup_inputs': ['i'], 'artifacts': [], 'caches': [],"
                  " 'secrets': [], 'hosts': [], 'variants': [{'name': '', 'recipe': {},"
                  " 'digest': 'd', 'build': null, 'test': ['t']}]}}"},
    {KIND_SETUP, "{'passed': true, 'cached': false, 'seconds': 1, 'runtime': ['a==1']}"},
    {KIND_SETUP, "{'passed': false, 'cached': false, 'seconds': 1, 'reason': 'r'}"},
    {KIND_SURVEY, "{'tree': 't', 'entropy': null, 'entropy_removed': null, 'renamed': {},"
                  " 'left_out': [], 'new_at_top': ['n'], 'moves_modules': false,"
                  " 'setup_change': {'wants': 'w', 'paths': [], 'why_unusable': null, 'variants':"
                  " [{'name': '', 'recipe': null, 'build': 'b', 'test': null}]},"
                  " 'moves_submodule': false, 'changes': [{'path': 'p', 'change': 'added',"
                  " 'assertions': -1, 'changes_examples': false, 'may_drop_tests': false}]}"},
    {KIND_COMMAND, "{'passed': true, 'unreadable': [], 'roi': 1}"},
    {KIND_COMMAND, "{'passed': false, 'reason': 'r', 'unreadable': [], 'why_unfinished': 'w'}"},
    {KIND_COMMAND, "{'passed': true, 'unreadable': [], 'status': 0, 'runner': 'pytest',"
                   " 'collection': '', 'why_unfinished': null,"
                   " 'tests': [{'name': 'a', 'outcome': 'passed', 'detail': null}]}"},
};

static json_t *parse(const char *text)
{
    CLEANUP(memory_free) char *copy = string_format("%s", text);
    for (char *quote; (quote = strchr(copy, '\''));)
        *quote = '"';
    return json_loads(copy, 0, NULL);
}

static bool decodes(kind_t kind, const json_t *json)
{
    CLEANUP(arena_free) arena_t arena = {0};
    const char *flaw = NULL;
    bool has_report = report_decode(kind, arena_json_text(&arena, json), &arena, &flaw);
    expect("there is either a report or a flaw", has_report != (flaw != NULL));
    return has_report;
}

/* Takes each key out of `part` in turn, and out of all that is in it. */
static void expect_every_key_needed(kind_t kind, const json_t *whole, json_t *part)
{
    json_auto_t *members = json_is_object(part) ? json_copy(part) : NULL;
    const char *key;
    json_t *value;
    json_object_foreach (members, key, value) {
        json_object_del(part, key);
        expect_int(key, decodes(kind, whole), false);
        json_object_set(part, key, value);
        expect_every_key_needed(kind, whole, value);
    }
    for (size_t i = 0; i < json_array_size(part); i++)
        expect_every_key_needed(kind, whole, json_array_get(part, i));
}

TEST(test_a_missing_key_is_an_error)
{
    for (EACH_ROW(row, least)) {
        json_auto_t *json = parse(row->text);
        expect(row->text, decodes(row->kind, json));
        expect_every_key_needed(row->kind, json, json);
    }
}

TEST(test_an_unknown_word_is_an_error)
{
    json_auto_t *json = parse("{'passed': true, 'imported': true,"
                              " 'tests': [{'name': 'a', 'outcome': 'fine', 'detail': null}]}");
    assert_false(decodes(KIND_TEST, json));
}

/* Puts a value of another type somewhere in `json`. */
static void spoil(json_t *json, uint64_t *seed)
{
    static const char *const values[] = {"[null]", "[1]",   "['x']", "[[]]",
                                         "[{}]",   "[[1]]", "[true]"};
    json_auto_t *holder = parse(random_pick(seed, values));
    json_t *other = json_array_get(holder, 0);
    if (json_array_size(json) > 0 && random_below(seed, 2)) {
        spoil(json_array_get(json, 0), seed);
    } else if (json_is_array(json)) {
        json_array_append(json, other);
    } else if (json_object_size(json) > 0) {
        void *member = json_object_iter(json);
        for (size_t skip = random_below(seed, json_object_size(json)); skip > 0; skip--)
            member = json_object_iter_next(json, member);
        if (random_below(seed, 2))
            spoil(json_object_iter_value(member), seed);
        else
            json_object_iter_set(json, member, other);
    }
}

TEST(test_any_report_is_decoded_or_refused)
{
    uint64_t seed = 1;
    size_t refused = 0;
    for (int round = 0; round < 3000; round++) {
        size_t row = random_below(&seed, ARRAY_LEN(least));
        json_auto_t *json = parse(least[row].text);
        spoil(json, &seed);
        refused += !decodes(least[row].kind, json);
    }
    assert_in_range(refused, 1000, 2999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_missing_key_is_an_error),
        cmocka_unit_test(test_an_unknown_word_is_an_error),
        cmocka_unit_test(test_any_report_is_decoded_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
