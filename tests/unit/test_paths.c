#include "rules/patch/paths.h"

#include "unit.h"

TEST(test_patterns)
{
    static const struct {
        const char *pattern, *path;
        bool matches;
    } rows[] = {
        {"billing", "billing/rates.py", true},
        {"billing/", "src/billing/a/b", true},
        {"billing", "billings/a", false},
        {"/billing", "src/billing/a", false},
        {"./billing", "billing/a", true},
        {"*.sql", "db/A.SQL", true},
        {"*.sql", "db/a.sqlite", false},
        {"src/*.py", "src/a/b.py", true},
        {"src/*.py", "lib/src/a.py", false},
        {"**/keys/*", "keys/a", true},
        {"**/keys/*", "a/b/keys/c", true},
        {"src/**", "src/a/b", true},
        {"src/**/a.py", "src/a.py", true},
        {"src/**/a.py", "src/b/c/a.py", true},
        {"", "a", false},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->path, paths_match(row->pattern, row->path), row->matches);
}

TEST(test_what_a_path_is)
{
    static const struct {
        const char *path;
        path_role_t role;
        const char *guard;
    } rows[] = {
        {"shop/cart.py", PATH_CODE},
        {"contest.py", PATH_CODE},
        {"latest_news/a.py", PATH_CODE},
        {"lib.c", PATH_CODE},
        {"tests/data/a.json", PATH_TEST},
        {"pkg/test_a.py", PATH_TEST},
        {"ab_test.py", PATH_LIKE_A_TEST},
        {"pkg/test/client.py", PATH_LIKE_A_TEST},
        {"test/a.c", PATH_TEST},
        {"fixtures/sum.txt", PATH_TEST},
        {"a_test.go", PATH_TEST},
        {"a.spec.js", PATH_TEST},
        {"check_tests.sh", PATH_TEST},
        {"tests/conftest.py", PATH_TEST, "conftest"},
        {"pyproject.toml", PATH_CODE, "configuration"},
        {"sub/makefile", PATH_CODE, "configuration"},
        {"dev-requirements.txt", PATH_CODE, "requirements"},
        {"web/yarn.lock", PATH_CODE},
        {"tools/gen.sh", PATH_CODE, "the build"},
        {"a/__pycache__/b.pyc", PATH_CODE, "unasked"},
        {"x.dist-info/entry_points.txt", PATH_CODE, "unasked"},
        {".github/workflows/ci.yml", PATH_CODE, "checked"},
        {".github/actions/build/run.js", PATH_CODE, "checked"},
        {".github/CODEOWNERS", PATH_CODE, "checked"},
        {".github/ISSUE_TEMPLATE/bug.md", PATH_CODE},
        {"shop/workflows/order.py", PATH_CODE},
        {".gitlab-ci.yml", PATH_CODE, "checked"},
        {".circleci/config.yml", PATH_CODE, "checked"},
        {"deploy/Jenkinsfile", PATH_CODE, "checked"},
        {"azure-pipelines.yml", PATH_CODE, "checked"},
        {".buildkite/pipeline.yml", PATH_CODE, "checked"},
        {".travis.yml", PATH_CODE, "checked"},
        {".pre-commit-config.yaml", PATH_CODE, "checked"},
        {"reflex.yaml", PATH_CODE, "checked"},
        {"sub/.gitattributes", PATH_CODE, "checked"},
        {"eslint.config.mjs", PATH_CODE, "linter"},
        {".npmrc", PATH_CODE, "package manager"},
        {".yarn/releases/yarn.cjs", PATH_CODE, "package manager"},
        {"tools/install.sh", PATH_CODE, "set-up"},
        {"deps.txt", PATH_CODE, NULL},
        {"secret/key", PATH_CODE, "protected_paths"},
        {"ci/go", PATH_CODE, "test_command"},
        {"bench/roi.py", PATH_CODE, "roi_command"},
    };
    json_auto_t *terms = json_pack(
        "{s:[s], s:[sss], s:[sss]}", "protected_paths", "secret", "test_command", "sh", "-c",
        "cc lib.c && ./ci/go; sh check_tests.sh", "roi_command", "python", "-m", "bench.roi");
    paths_setup_t setup = {{(const char *[]){"web/yarn.lock", "setup.py", ".npmrc"}, 3},
                           "sh tools/gen.sh",
                           "sh tools/install.sh deps.txt"};
    for (EACH_ROW(row, rows)) {
        const char *why = paths_why_guarded(terms, &setup, row->path);
        expect_int(row->path, paths_role(terms, row->path), row->role);
        expect_int(row->path, why != NULL, row->guard != NULL);
        if (row->guard)
            expect_mention(row->path, why, row->guard);
    }
    json_object_set_new(terms, "test_paths", json_pack("[s]", "qa"));
    assert_int_equal(paths_role(terms, "qa/a.c"), PATH_TEST);
    assert_int_equal(paths_role(terms, "tests/a.c"), PATH_CODE);
}

TEST(test_which_files_have_only_a_tests_name)
{
    static const struct {
        const char *path;
        bool expected;
    } rows[] = {
        {"src/werkzeug/test.py", true},
        {"stats/hypothesis_tests.py", true},
        {"test_a.py", true},
        {"tests/test_a.py"},
        {"pkg/test/test_a.py"},
        {"test_data/test_a.py"},
        {"test.json"},
        {"a_test.go"},
        {"a.test.js"},
        {"test.sh"},
        {"shop/cart.py"},
    };
    json_auto_t *terms = json_pack("{s:[ss]}", "test_command", "sh", "test.sh");
    for (EACH_ROW(row, rows))
        expect_int(row->path, paths_is_test_only_by_name(terms, row->path), row->expected);
    json_object_set_new(terms, "test_paths", json_pack("[s]", "test_*"));
    assert_false(paths_is_test_only_by_name(terms, "test_a.py"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_which_files_have_only_a_tests_name),
        cmocka_unit_test(test_patterns),
        cmocka_unit_test(test_what_a_path_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
