#include "rules/patch/pairing.h"

#include "reports.h"
#include "rules/patch/test_name.h"

TEST(test_parts_of_a_name)
{
    static const struct {
        const char *name, *file, *leaf, *row;
        bool is_numbered;
    } rows[] = {
        {"a.py::T::add", "a.py", "add", ""},
        {"a.py::add[1-2]", "a.py", "add", "[1-2]"},
        {"a.py::add[case0-3]", "a.py", "add", "[case0-3]", true},
        {"[x]/a.py::add[a::b[0]]", "[x]/a.py", "add", "[a::b[0]]"},
        {"Shop::adds(int)[1]", "Shop", "adds", "(int)[1]"},
        {"shop::saves (2)", "shop", "saves", " (2)"},
        {"shop::saves (all) at once", "shop", "saves (all) at once", ""},
        {TEST_EXIT_STATUS, NULL, TEST_EXIT_STATUS, ""},
        {"", NULL, "", ""},
    };
    for (EACH_ROW(row, rows)) {
        expect_bytes(row->name, test_name_file(row->name), bytes_of(row->file));
        expect_bytes(row->name, test_name_leaf(row->name), bytes_of(row->leaf));
        expect_bytes(row->name, bytes_of(test_name_row(row->name)), bytes_of(row->row));
        expect_int(row->name, test_name_is_numbered(row->name), row->is_numbered);
    }
}

/* The names are separated by spaces. One that starts with "!" has failed. */
static const test_results_t *tests_of(arena_t *arena, const char *names)
{
    json_auto_t *entries = json_array(), *unique = json_object();
    for (bytes_t rest = bytes_of(names), name; bytes_split(&rest, ' ', &name);) {
        bool failed = name.data[0] == '!';
        const char *text = arena_format(arena, "%.*s", (int)name.size - failed, name.data + failed);
        json_object_set_new(unique, text, test_entry(text, failed ? "failed" : "passed"));
    }
    const char *name;
    json_t *entry;
    json_object_foreach (unique, name, entry)
        json_array_append(entries, entry);
    test_results_t *tests = arena_alloc(arena, 1, sizeof(*tests));
    *tests = test_results_decode(&(decoding_t){arena}, entries);
    return names ? tests : NULL;
}

/* For a name that has spaces. */
static test_results_t only_test(arena_t *arena, const char *name, const char *outcome)
{
    json_auto_t *entries = json_pack("[o]", test_entry(name, outcome));
    return test_results_decode(&(decoding_t){arena}, entries);
}

TEST(test_pairs)
{
    /* `successors` has the later name of each earlier test, or "-" for one that is gone. A "?"
     * follows that of a row which may have been replaced. */
    static const struct {
        const char *name, *before, *after, *successors, *unedited, *repeated;
        bool may_vary;
    } rows[] = {
        {"unchanged", "a::x a::y", "a::y a::x a::z", "a::x a::y"},
        {"renamed", "a::old", "a::new a::z", "a::new"},
        {"moved and renamed, with rows", "a::old[1] a::old[2]", "b::T::new[2] b::T::new[1]",
         "b::T::new[1] b::T::new[2]"},
        {"two files moved", "p/a::x p/b::x", "q/b::x q/a::x", "q/a::x q/b::x"},
        {"a file renamed", "a::S::x a::T::x", "b::T::x b::S::x", "b::S::x b::T::x"},
        {"a class renamed", "a::S::x b::T::x", "a::U::x b::V::x", "a::U::x b::V::x"},
        {"replaced", "a::x", "a::y", "-", "a::x"},
        {"split between classes", "a::x", "a::S::x a::T::x", "-", "a::x"},
        {"two merged", "a::x b::x", "c::x", "- -", "a::x b::x"},
        {"a new row", "a::x[1] !a::x[2]", "a::x[0] a::x[1] !a::x[2]", "a::x[1] a::x[2]"},
        {"a row removed", "a::x[1] a::x[2]", "a::x[2]", "- a::x[2]", "a::x[1] a::x[2]"},
        {"ids edited", "a::x[1] !a::x[2]", "a::x[i] !a::x[j]", "a::x[i]? a::x[j]?",
         "a::x[1] !a::x[2]"},
        {"a numbered row added first", "a::x[c0-i] a::x[c1-j]", "a::x[c0-k] a::x[c1-i] a::x[c2-j]",
         "a::x[c1-i] a::x[c2-j]", "a::x[c0-i] a::x[c1-j]"},
        {"a numbered row removed first", "a::x[c0-i] a::x[c1-j]", "a::x[c0-j]", "- a::x[c0-j]",
         "a::x[c0-i] a::x[c1-j]"},
        {"a row removed and one added", "a::x[c0-i] a::x[c1-j]", "a::x[c0-j] a::x[c1-k]",
         "a::x[c1-k]? a::x[c0-j]", "a::x[c0-i] a::x[c1-j]"},
        {"a counted row added first", "a::x[0-i] a::x[1-j]", "a::x[0-k] a::x[1-i] a::x[2-j]",
         "a::x[1-i] a::x[2-j]", "a::x[0-i] a::x[1-j]"},
        {"a number that is no place", "a::x[sha256]", "a::x[sha512]", "a::x[sha512]?",
         "a::x[sha256]"},
        {"given rows", "a::x", "a::x[1] a::x[2]", "a::x[1]", "a::x"},
        {"rows renumbered", "a::x[c0] !a::x[c1]", "a::x[c0] a::x[c1] !a::x[c2]",
         "a::x[c0] a::x[c2]", "a::x[c0] !a::x[c1]"},
        {"the code mends a row, and a new one fails", "a::x[c0] !a::x[c1]",
         "a::x[c0] a::x[c1] !a::x[c2]", "a::x[c0] a::x[c1]", "a::x[c0] a::x[c1]"},
        {"an edit mends a row, and a new one fails", "!a::x[i]", "a::x[i] !a::x[j]", "a::x[i]",
         "!a::x[i]"},
        {"an id has changed", "a::x[i]", "a::x[j]", "-", .may_vary = true},
        {"the code has changed it", "a::x[i]", "a::x[j]", "-", NULL, "a::x[i]", true},
        {"it varies", "a::x[i] !a::x[j]", "!a::x[k] a::x[l]", "a::x[k] a::x[l]", NULL,
         "a::x[m] !a::x[n]"},
        {"it varies, with a new row", "!a::x[i]", "a::x[k] !a::x[l]", "a::x[l]", NULL, "!a::x[m]"},
        {"it varies, and one id came up twice by chance", "a::x[3] a::x[7] a::x[9]",
         "a::x[7] a::x[1] a::x[2]", "a::x[1] a::x[7] a::x[2]", NULL, "a::x[3] a::x[4] a::x[5]"},
        {"only another function varies", "a::x[i] a::y[1]", "a::x[j] a::y[2]", "- a::y[2]", NULL,
         "a::x[i] a::y[3]", true},
        {"a title varies", "a::x !a::at-1", "a::x a::z !a::at-2", "a::x a::at-2", NULL,
         "a::x !a::at-3", true},
    };
    json_auto_t *renamed = json_pack("{s:s}", "old", "new");
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        const test_results_t *before = tests_of(&arena, row->before),
                             *after = tests_of(&arena, row->after);
        const test_results_t *repeated = tests_of(&arena, row->repeated),
                             *unedited = tests_of(&arena, row->unedited);
        CLEANUP(pairing_free)
        pairing_t pairing =
            pairing_find((pairing_runs_t){before, after, repeated, unedited, renamed});
        CLEANUP(buffer_free) buffer_t got = {0};
        const char *name;
        const json_t *unused;
        json_object_foreach (before->places, name, unused) {
            const char *successor = pairing_successor(&pairing, name);
            buffer_join(&got, " ", bytes_of(successor ? successor : "-"));
            if (successor && json_object_get(pairing.replaced, name))
                buffer_add(&got, bytes_of("?"));
        }
        expect_bytes(row->name, buffer_bytes(&got), bytes_of(row->successors));
        expect_int(row->name, pairing.may_vary, row->may_vary);
    }
}

TEST(test_an_address_varies_though_it_repeats)
{
    const char *earlier = "a::x[<A object at 0x7f10>]", *later = "a::x[<A object at 0x7f90>]";
    CLEANUP(arena_free) arena_t arena = {0};
    test_results_t before = only_test(&arena, earlier, "failed");
    test_results_t after = only_test(&arena, later, "failed");
    CLEANUP(pairing_free)
    pairing_t pairing = pairing_find((pairing_runs_t){&before, &after, &before});
    expect("it is paired", string_is(pairing_successor(&pairing, earlier), later));
}

TEST(test_a_rename_is_followed_within_a_longer_name)
{
    static const struct {
        const char *name, *earlier, *later;
        bool is_followed;
    } rows[] = {
        {"Jest", "Cart adds up::Cart adds up", "Cart sums up::Cart sums up", true},
        {"Vitest", "a.test.js::Cart > adds up", "a.test.js::Cart > sums up", true},
        {"a subtest in Go", "shop::TestOld/empty", "shop::TestNew/empty", true},
        {"another group's test", "a.test.js::Cart > adds up", "a.test.js::Bill > sums up", false},
        {"a part of a word", "a.test.js::readds up", "a.test.js::resums up", false},
        {"another subtest", "shop::TestOld/empty", "shop::TestNew/full", false},
    };
    json_auto_t *renamed = json_pack("{s:s, s:s}", "adds up", "sums up", "TestOld", "TestNew");
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        test_results_t before = only_test(&arena, row->earlier, "passed");
        test_results_t after = only_test(&arena, row->later, "passed");
        CLEANUP(pairing_free)
        pairing_t pairing = pairing_find((pairing_runs_t){&before, &after, .renamed = renamed});
        expect_int(row->name, pairing_successor(&pairing, row->earlier) != NULL, row->is_followed);
    }
}

static const test_results_t *random_tests(arena_t *arena, uint64_t *seed)
{
    static const char *const scopes[] = {"a::", "b::", "a::T::", "!a::", "!b::"};
    static const char *const leaves[] = {"x", "old", "new"}, *const ids[] = {"", "[c0]", "[c1]",
                                                                             "[i]"};
    CLEANUP(buffer_free) buffer_t names = {0};
    for (size_t left = 1 + random_below(seed, 8); left > 0; left--) {
        buffer_join(&names, " ", bytes_of(random_pick(seed, scopes)));
        buffer_add(&names, bytes_of(random_pick(seed, leaves)));
        buffer_add(&names, bytes_of(random_pick(seed, ids)));
    }
    return tests_of(arena, names.data);
}

TEST(test_no_test_stands_for_two)
{
    json_auto_t *renamed = json_pack("{s:s}", "old", "new");
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        CLEANUP(arena_free) arena_t arena = {0};
        const test_results_t *before = random_tests(&arena, &seed),
                             *after = random_tests(&arena, &seed);
        const test_results_t *repeated = random_tests(&arena, &seed),
                             *unedited = random_tests(&arena, &seed);
        CLEANUP(pairing_free)
        pairing_t pairing =
            pairing_find((pairing_runs_t){before, after, repeated, unedited, renamed});
        const char *name, *partner;
        const json_t *unused;
        json_object_foreach (before->places, name, unused)
            if ((partner = pairing_successor(&pairing, name)))
                expect(round_name(round), string_is(pairing_origin(&pairing, partner), name));
        json_object_foreach (after->places, name, unused)
            if ((partner = pairing_origin(&pairing, name)))
                expect(round_name(round), string_is(pairing_successor(&pairing, partner), name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_parts_of_a_name),
        cmocka_unit_test(test_pairs),
        cmocka_unit_test(test_an_address_varies_though_it_repeats),
        cmocka_unit_test(test_a_rename_is_followed_within_a_longer_name),
        cmocka_unit_test(test_no_test_stands_for_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
