#include "rules/patch/commands.h"

#include <fnmatch.h>

#include "base/bytes.h"
#include "rules/patch/shell.h"

/* Each list is of patterns for one word, separated by spaces. */

/* These words come before the name of the program that does the work. */
static const char wrappers[] =
    "-* *=* [0-9]* if then else elif do while until ! { . source env exec command time nice "
    "timeout xargs "
    "xvfb-run sh bash dash zsh ksh python python[0-9]* node ruby perl npx pnpm yarn uv uvx poetry "
    "pipenv pdm hatch bundle coverage cargo go run";
static const char wrappers_options_with_value[] = "-W -X -o";
static const char linters[] =
    "*lint* flake8 pyflakes pycodestyle pydocstyle pep8 ruff mypy *pyright pytype pyre ty black "
    "isort yapf autopep8 autoflake docformatter pyupgrade bandit vulture radon xenon mccabe "
    "interrogate pylama prospector semgrep codespell py_compile compileall tabnanny pre-commit "
    "prettier biome tsc jshint standard shellcheck shfmt rubocop standardrb clang-tidy* "
    "clang-format* cppcheck gofmt vet staticcheck rustfmt clippy phpcs phpstan grep wc cp cat";
static const char runners[] =
    "pytest pytest-3 py.test unittest nose2 xmlrunner ctest jest vitest mocha "
    "rspec phpunit prove bats gotestsum nextest";
static const char options_of_coverage_limits[] = "--cov-fail-under* --coverageThreshold*";
static const char options_of_configuration[] = "-c -*conf* -*rc -*rcfile -*plugin* -*rules* "
                                               "-*require -*settings* -*project -*baseline";
static const char options_that_only_measure[] = "--cov --source --include --omit";
static const char scripts[] = "*.sh *.bash *.zsh *.bats *.py *.js *.mjs *.cjs *.ts *.pl *.rb *.php "
                              "*.lua *.tcl *.awk *.R *.ps1";
static const char settings[] = "*.ini *.cfg *.conf *.toml *.yaml *.yml *.json";

static bool is_among(const char *patterns, const char *word)
{
    for (bytes_t rest = bytes_of(patterns), each; bytes_split(&rest, ' ', &each);) {
        CLEANUP(memory_free) char *pattern = bytes_string(each);
        if (fnmatch(pattern, word, 0) == 0)
            return true;
    }
    return false;
}

/* Returns "" for a place outside the command. */
static const char *word_at(const json_t *words, size_t place)
{
    const char *word = json_string_value(json_array_get(words, place));
    return word ? word : "";
}

static bool has_word(const json_t *words, const char *patterns)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        if (is_among(patterns, word_at(words, i)))
            return true;
    return false;
}

static const char *without_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* An installed program is known by its name, even if the word has its folder too. */
static const char *program_at(const json_t *words, size_t place)
{
    const char *word = word_at(words, place);
    return is_among("/*bin/* *venv/bin/* *.bin/*", word) ? without_folder(word) : word;
}

static size_t place_of_program(const json_t *words)
{
    size_t place = 0;
    while (is_among(wrappers, program_at(words, place)))
        place += is_among(wrappers_options_with_value, word_at(words, place)) ? 2 : 1;
    return place;
}

/* Returns the place of the first word that is only an argument of a linter, or SIZE_MAX. */
static size_t place_of_linted(const json_t *words)
{
    if ((is_among("sh bash", program_at(words, 0)) && string_is(word_at(words, 1), "-n")) ||
        (is_among("node", program_at(words, 0)) && string_is(word_at(words, 1), "--check")))
        return 2;
    size_t place = place_of_program(words);
    return is_among(linters, without_folder(program_at(words, place))) ? place + 1 : SIZE_MAX;
}

/* A word names a file by its path, or as a module, as after `python -m`. */
static bool word_names(const char *word, const char *path)
{
    if (word[0] == '$' && strchr(word, '/')) /* The variable is taken for the top of the tree. */
        word = strchr(word, '/') + 1;
    word += strncmp(word, "./", 2) == 0 ? 2 : 0;
    CLEANUP(memory_free) char *module = string_format("%s", word);
    for (char *dot = module; (dot = strchr(dot, '.'));)
        *dot = '/';
    const char *rest = strncmp(path, module, strlen(module)) == 0 ? path + strlen(module) : "";
    return string_is(word, path) || string_is(rest, ".py") || string_is(rest, "/__main__.py");
}

/* A word can hold several names, as in `--option=FILE` or the code after `python -c`. */
static bool word_mentions(const char *word, const char *path)
{
    if (word_names(word, path))
        return true;
    CLEANUP(memory_free) char *pieces = string_format("%s", word);
    for (char *rest = pieces, *piece; (piece = strtok_r(rest, " \t\n=;&|<>()'\"", &rest));)
        if (word_names(piece, path))
            return true;
    return false;
}

static bool is_value_of(const json_t *words, size_t place, const char *options)
{
    const char *word = word_at(words, place);
    if (word[0] != '-')
        return is_among(options, word_at(words, place - 1));
    CLEANUP(memory_free) char *option = bytes_string((bytes_t){word, strcspn(word, "=")});
    return is_among(options, option);
}

static bool depends_through(const json_t *words, size_t place, const char *path)
{
    if (place >= place_of_linted(words))
        return is_value_of(words, place, options_of_configuration) ||
               (is_value_of(words, place, "-*") && is_among(settings, path));
    if (is_value_of(words, place, options_that_only_measure))
        return false;
    return place <= place_of_program(words) || !strchr(without_folder(path) + 1, '.') ||
           is_among(scripts, path) || is_among(settings, path);
}

static bool simple_command_depends_on(const json_t *words, const char *path)
{
    for (size_t i = 0; path[0] && i < json_array_size(words); i++)
        if (word_mentions(word_at(words, i), path) && depends_through(words, i, path))
            return true;
    return false;
}

/* Returns the path as it is seen after this command, if that is a `cd` into one of its folders. */
static const char *after_cd(const json_t *words, const char *path)
{
    const char *folder = word_at(words, 1);
    folder += strncmp(folder, "./", 2) == 0 ? 2 : 0;
    size_t size = strlen(folder);
    size -= size > 0 && folder[size - 1] == '/';
    bool enters =
        string_is(word_at(words, 0), "cd") && strncmp(path, folder, size) == 0 && path[size] == '/';
    return enters ? path + size + 1 : path;
}

bool commands_depend_on(const json_t *command, const char *path)
{
    json_auto_t *commands = shell_split(command);
    const char *from_folder = path;
    size_t i;
    const json_t *words;
    json_array_foreach (commands, i, words) {
        if (simple_command_depends_on(words, path) ||
            (from_folder != path && simple_command_depends_on(words, from_folder)))
            return true;
        from_folder = after_cd(words, from_folder);
    }
    return false;
}

static bool is_runner(const json_t *words)
{
    return is_among(runners, program_at(words, place_of_program(words))) ||
           (has_word(words, "node */node") && has_word(words, "--test")) ||
           (is_among("go cargo", program_at(words, 0)) && string_is(word_at(words, 1), "test")) ||
           has_word(words, "--gtest_output=*");
}

/* If such a command fails, the tests in the report may be its own, and the last one never ran. */
static bool may_run_tests(const json_t *words)
{
    const char *program = program_at(words, place_of_program(words));
    if (place_of_linted(words) != SIZE_MAX)
        return false;
    return is_runner(words) || is_among("*/* tox nox", program) || is_among(scripts, program) ||
           (!is_among("cd test [ mkdir", program) && has_word(words, "test tests check verify"));
}

bool commands_end_with_runner(const json_t *command)
{
    json_auto_t *commands = shell_split(command);
    size_t last = json_array_size(commands) - 1;
    if (string_is(program_at(json_array_get(commands, last), 0), "tee"))
        last--;
    const json_t *words = json_array_get(commands, last);
    if (!is_runner(words) || has_word(words, options_of_coverage_limits))
        return false;
    for (size_t i = 0; i < last; i++)
        if (may_run_tests(json_array_get(commands, i)))
            return false;
    return true;
}
