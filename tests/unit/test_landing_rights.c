/* Who may use a project's branch, and when a person's approval holds for a retest. */
#include "rules/patch/approval.h"
#include "rules/project/rights.h"

#include "unit.h"

TEST(test_rights)
{
    static const struct {
        const char *name;
        rights_t rights;
        const char *bot;
        bool may_read, may_land;
    } rows[] = {
        {"an operator", {.role = ROLE_OPERATOR, .lists_any_bot = true}, "other", true, true},
        {"a revoked operator", {.role = ROLE_OPERATOR, .is_revoked = true}, "other"},
        {"a bot with no grant", {.role = ROLE_BOT}, "own"},
        {"a listed bot", {.role = ROLE_BOT, .is_listed = true}, "own", true},
        {"may_land, with no list", {.role = ROLE_BOT, .may_land = true}, "own", true, true},
        {"may_land, off the list",
         {.role = ROLE_BOT, .may_land = true, .lists_any_bot = true},
         "own"},
        {"may_land, on the list",
         {.role = ROLE_BOT, .may_land = true, .lists_any_bot = true, .is_listed = true},
         "own",
         true,
         true},
        {"another bot's patch", {.role = ROLE_BOT, .may_land = true}, "other", true},
        {"a revoked bot", {.role = ROLE_BOT, .may_land = true, .is_revoked = true}, "own"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        rights_t rights = row->rights;
        rights.token = bytes_of("own");
        rights.project = bytes_of("shop");
        expect_int(row->name, rights_to_source(&rights, &fault), row->may_read ? 0 : -EPERM);
        expect_int(row->name, rights_to_land(&rights, bytes_of(row->bot), &fault),
                   row->may_land ? 0 : -EPERM);
    }
}

/* One object, written with single quotes, stands for a check's evidence and the patch's lists. */
static json_t *parse(const char *text)
{
    CLEANUP(memory_free) char *copy = bytes_string(bytes_of(text));
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *json = json_loads(copy, 0, NULL);
    assert_non_null(json);
    return json;
}

static shown_t show(const json_t *json)
{
    return (shown_t){json_object_get(json, "reasons"), json, json,
                     bytes_of(json_string_value(json_object_get(json, "base")))};
}

#define WITH(members) "{'reasons': ['a'], " members "}"
#define FINDING(line, message) "{'path': 'm.py', 'line': " #line ", 'message': '" message "'}"

TEST(test_approvals)
{
    static const struct {
        const char *name, *seen, *now;
        bool holds, bot_chose_base;
    } rows[] = {
        {"the same reason", "{'reasons': ['a']}", "{'reasons': ['a']}", true},
        {"fewer reasons", "{'reasons': ['a', 'b']}", "{'reasons': ['b']}", true},
        {"a new reason", "{'reasons': ['a']}", "{'reasons': ['a', 'b']}"},
        {"a reason twice", "{'reasons': ['a']}", "{'reasons': ['a', 'a']}"},
        {"no reasons to compare", "{}", "{}"},
        {"a line has moved", "{'reasons': ['m.py:9: a']}", "{'reasons': ['m.py:12: a']}", true},
        {"another file", "{'reasons': ['m.py:9: a']}", "{'reasons': ['n.py:9: a']}"},
        {"another message", "{'reasons': ['m.py:9: a']}", "{'reasons': ['m.py:9: b']}"},
        {"another figure", "{'reasons': ['slower: 4 times']}", "{'reasons': ['slower: 9 times']}"},
        {"a finding has moved", WITH("'findings': [" FINDING(1, "x") "]"),
         WITH("'findings': [" FINDING(2, "x") "]"), true},
        {"a finding that no reason tells", WITH("'findings': [" FINDING(1, "x") "]"),
         WITH("'findings': [" FINDING(1, "x") ", " FINDING(2, "y") "]")},
        {"another input of the set-up", WITH("'paths': ['p']"), WITH("'paths': ['p', 'q']")},
        {"as many removed tests, but others", WITH("'removed_tests': ['s', 't']"),
         WITH("'removed_tests': ['s', 'u']")},
        {"another test of the base fails", WITH("'base_test_failures': ['s']"),
         WITH("'base_test_failures': ['t']")},
        {"a hunk has moved", WITH("'hunks': [{'old': 1}]"), WITH("'hunks': [{'old': 5}]"), true},
        {"from where a bot put it", WITH("'hunks': [{'old': 1}]"), WITH("'hunks': [{'old': 5}]"),
         false, true},
        {"a bot's hunk stays", WITH("'hunks': [{'old': 1}]"), WITH("'hunks': [{'old': 1}]"), true,
         true},
        {"a hunk has a second place", WITH("'hunks': [{'old': 1}]"),
         WITH("'hunks': [{'old': 1, 'ambiguous': true}]")},
        {"a hunk had a second place", WITH("'hunks': [{'old': 1, 'ambiguous': true}]"),
         WITH("'hunks': [{'old': 1}]")},
        {"on the very same base", WITH("'base': 'b', 'hunks': [{'ambiguous': true}]"),
         WITH("'base': 'b', 'hunks': [{'ambiguous': true}]"), true, true},
    };
    for (EACH_ROW(row, rows)) {
        json_auto_t *seen = parse(row->seen);
        json_auto_t *now = parse(row->now);
        expect_int(row->name, approval_holds(show(seen), show(now), row->bot_chose_base),
                   row->holds);
    }
}

TEST(test_a_full_list_of_reasons_may_hide_a_new_one)
{
    json_auto_t *reasons = json_array();
    shown_t shown = {reasons};
    for (int count = 1; count <= REASONS_MAX; count++) {
        json_array_append_new(reasons, json_sprintf("reason %d", count));
        assert_int_equal(approval_holds(shown, shown, false), count < REASONS_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rights),
        cmocka_unit_test(test_approvals),
        cmocka_unit_test(test_a_full_list_of_reasons_may_hide_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
