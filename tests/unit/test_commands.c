#include "rules/patch/commands.h"

#include "rules/patch/shell.h"
#include "unit.h"

static json_t *in_shell(const char *script)
{
    return json_pack("[sss]", "sh", "-c", script);
}

TEST(test_splitting)
{
    /* Commas separate the words, and slashes the commands. */
    static const struct {
        const char *script, *split;
    } rows[] = {
        {"a b; c && d || e | f\ng", "a,b/c/d/e/f/g"},
        {"a 'b; c' \"d && \\\"e\" f\\ g", "a,b; c,d && \"e,f g"},
        {"a >out 2>&1 # b; c", "a,out,2,1"},
        {"a -j$(b c) \"`d`\"", "b,c/d/a,-j$_,$_"},
        {"(a; b) &", "a/b"},
        {"a \\\n b", "a,b"},
        {"bash -ec 'a; b' c", "bash,-ec,c/a/b"},
        {"a 'b", "a,b"},
        {"a é\\é", "a,éé"},
    };
    for (EACH_ROW(row, rows)) {
        json_auto_t *words = in_shell(row->script), *commands = shell_split(words);
        CLEANUP(buffer_free) buffer_t got = {0};
        for (size_t i = 1; i < json_array_size(commands); i++)
            for (size_t j = 0; j < json_array_size(json_array_get(commands, i)); j++)
                buffer_join(
                    &got, j > 0 ? "," : "/",
                    bytes_of(json_string_value(json_array_get(json_array_get(commands, i), j))));
        expect_bytes(row->script, buffer_bytes(&got), bytes_of(row->split));
    }
}

TEST(test_any_script_is_read_to_its_end)
{
    static const char *const pieces[] = {" ", "'",  "\"", "\\",     "$(", ")", "`",   ";",
                                         "#", "\n", ">&", "sh -c ", "é",  "a", "cd ", "-W"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        CLEANUP(buffer_free) buffer_t script = {0};
        buffer_add(&script, bytes_of("./run.sh; "));
        for (size_t left = random_below(&seed, 40); left > 0; left--)
            buffer_add(&script, bytes_of(random_pick(&seed, pieces)));
        json_auto_t *command = in_shell(script.data);
        expect(round_name(round), commands_depend_on(command, "run.sh"));
        expect(round_name(round), !commands_depend_on(command, "other.sh"));
        expect(round_name(round), !commands_end_with_runner(command));
    }
}

TEST(test_what_a_command_depends_on)
{
    static const struct {
        const char *script, *path;
        bool depends;
    } rows[] = {
        {"pytest && flake8 calc.py", "calc.py", false},
        {"python3 -W error -m mypy --strict calc.py", "calc.py", false},
        {"uv run ruff check --fix calc.py", "calc.py", false},
        {"pylint calc", "calc.py", false},
        {"python -m py_compile calc.py", "calc.py", false},
        {"node_modules/.bin/eslint app.js", "app.js", false},
        {"node --check app.js", "app.js", false},
        {"if shellcheck go.sh; then true; fi", "go.sh", false},
        {"yamllint data.yaml", "data.yaml", false},
        {"sh tools/lint.sh calc.py", "calc.py", false},
        {"pytest --cov=calc", "calc.py", false},
        {"cc lib.c", "lib.c", false},
        {"sh tools/lint.sh calc.py", "tools/lint.sh", true},
        {"flake8 calc.py && python calc.py", "calc.py", true},
        {"flake8 $(python list.py)", "list.py", true},
        {"flake8 --config lint.ini calc.py", "lint.ini", true},
        {"eslint -c rules.js app.js", "rules.js", true},
        {"pylint --rcfile=ci/rules calc.py", "ci/rules", true},
        {"python run.py flake8 plugin.py", "plugin.py", true},
        {"unknown-tool calc.py", "calc.py", true},
        {"python -m bench.roi", "bench/roi.py", true},
        {"python -c 'import qa; qa.run()'", "qa.py", true},
        {"python < qa.py", "qa.py", true},
        {"cd ci && ./run.sh", "ci/run.sh", true},
        {"\"$PWD/ci/run\"", "ci/run", true},
        {"go run qa.go", "qa.go", true},
        {". ./env.inc; pytest", "env.inc", true},
        {"make qa", "qa", true},
    };
    for (EACH_ROW(row, rows)) {
        json_auto_t *command = in_shell(row->script);
        expect_int(row->script, commands_depend_on(command, row->path), row->depends);
    }
}

TEST(test_whose_status_it_is)
{
    static const struct {
        const char *script;
        bool is_runners;
    } rows[] = {
        {"pytest -k 'a and (b or c)' >log 2>&1", true},
        {"A=1 timeout 60 python -I -m pytest", true},
        {"coverage run -m pytest tests", true},
        {"flake8 tests && pytest", true},
        {"cd tests && pytest | tee log", true},
        {"cmake -B build && make -C build && ctest -j$(nproc)", true},
        {"node --test --test-reporter=junit", true},
        {"./unit --gtest_output=xml", true},
        {"python -m unittest discover", true},
        {"go vet ./... && go test ./...", true},
        {"cargo test --workspace", true},
        {"cargo test && cargo test --release", false},
        {"pytest; flake8", false},
        {"pytest && flake8", false},
        {"pytest unit && pytest slow", false},
        {"make test && pytest", false},
        {"pytest --cov-fail-under=90", false},
        {"make test", false},
        {"sh run.sh pytest", false},
        {"./pytest", false},
        {"", false},
    };
    for (EACH_ROW(row, rows)) {
        json_auto_t *command = in_shell(row->script);
        expect_int(row->script, commands_end_with_runner(command), row->is_runners);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_splitting),
        cmocka_unit_test(test_any_script_is_read_to_its_end),
        cmocka_unit_test(test_what_a_command_depends_on),
        cmocka_unit_test(test_whose_status_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
