#include "rules/patch/paths.h"

#include <fnmatch.h>

#include "base/bytes.h"

static const char tests[] = "tests /test src/test __tests__ __snapshots__ testdata test_* test.* "
                            "tests.* *_tests.* *_test.go *.test.* *.spec.*";
static const char like_tests[] = "test testing spec /t fixtures golden *_test.* check.*";
static const char sources[] =
    "*.py *.c *.h *.cc *.cpp *.hpp *.js *.mjs *.ts *.go *.rs *.java *.rb *.pl *.sh";

static const struct {
    const char *why, *patterns;
} guarded[] = {
    {"is a conftest.py", "conftest.py"},
    {"is among the requirements",
     "*requirements*.txt *requirements*.in requirements/*.txt constraints*.txt Pipfile* *.lock "
     "package-lock.json go.mod go.sum"},
    {"is test configuration",
     "pytest.ini .pytest.ini pytest.toml .pytest.toml pyproject.toml tox.ini setup.cfg setup.py "
     "noxfile.py .coveragerc .flake8 .pylintrc mypy.ini *ruff.toml .eslintrc* "
     "Makefile Makefile.* GNUmakefile *.mk CMakeLists.txt *.cmake "
     "meson.build configure configure.ac justfile package.json jest.config.* vitest.config.* "
     "Cargo.toml pom.xml build.gradle* self_coding_thresholds.yaml"},
    {"Python would load unasked",
     "sitecustomize* usercustomize* *.pth *.pyc *.dist-info *.egg-info"},
};

/* Of a file that a command runs or is configured by, and not one that it only compiles. */
static const char scripts[] =
    "*.sh *.bash *.py *.js *.mjs *.pl *.rb *.ini *.cfg *.toml *.yaml *.yml *.json";

bool paths_match(const char *pattern, const char *path)
{
    bool at_any_depth = strncmp(pattern, "**/", 3) == 0;
    pattern += at_any_depth ? 3 : strncmp(pattern, "./", 2) == 0 ? 1 : 0;
    CLEANUP(memory_free) char *bare = string_format("%s", pattern + (pattern[0] == '/'));
    if (bare[0] && bare[strlen(bare) - 1] == '/')
        bare[strlen(bare) - 1] = '\0';
    bool is_name = pattern[0] != '/' && !strchr(bare, '/');
    for (char *stars; (stars = strstr(bare, "/**/"));) /* which may stand for no folder at all */
        memmove(stars + 2, stars + 4, strlen(stars + 4) + 1);
    int flags = FNM_LEADING_DIR | FNM_CASEFOLD | (is_name ? FNM_PATHNAME : 0);
    for (const char *at = path; at; at = strchr(at, '/'), at += at != NULL) {
        if (fnmatch(bare, at, flags) == 0)
            return true;
        if (!is_name && !at_any_depth)
            break;
    }
    return false;
}

static bool matches_any(const char *patterns, const char *path)
{
    for (bytes_t rest = bytes_of(patterns), each; bytes_split(&rest, ' ', &each);) {
        CLEANUP(memory_free) char *pattern = bytes_string(each);
        if (paths_match(pattern, path))
            return true;
    }
    return false;
}

static bool matches_listed(const json_t *patterns, const char *path)
{
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (paths_match(json_string_value(json_array_get(patterns, i)), path))
            return true;
    return false;
}

path_role_t paths_role(const json_t *terms, const char *path)
{
    const json_t *given = json_object_get(terms, "test_paths");
    if (json_is_array(given))
        return matches_listed(given, path) ? PATH_TEST : PATH_CODE;
    if (matches_any(tests, path))
        return PATH_TEST;
    return !matches_any(like_tests, path) ? PATH_CODE
           : matches_any(sources, path)   ? PATH_LIKE_A_TEST
                                          : PATH_TEST;
}

/* As a path, or as a module after `python -m`. */
static bool word_names(const char *word, const char *path)
{
    word += strncmp(word, "./", 2) == 0 ? 2 : 0;
    CLEANUP(memory_free) char *module = string_format("%s", word);
    for (char *dot = module; (dot = strchr(dot, '.'));)
        *dot = '/';
    const char *rest = strncmp(path, module, strlen(module)) == 0 ? path + strlen(module) : "";
    return string_is(word, path) || string_is(rest, ".py") || string_is(rest, "/__main__.py");
}

/* The words of a `sh -c` count too. */
static bool command_names(const json_t *command, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (strchr(slash ? slash : path, '.') && !matches_any(scripts, path))
        return false;
    for (size_t i = 0; i < json_array_size(command); i++) {
        CLEANUP(memory_free)
        char *words = string_format("%s", json_string_value(json_array_get(command, i)));
        if (word_names(words, path))
            return true;
        for (char *rest = words, *word; (word = strtok_r(rest, " \t\n=;&|<>()'\"", &rest));)
            if (word_names(word, path))
                return true;
    }
    return false;
}

bool paths_is_named(const json_t *terms, const char *word)
{
    return command_names(json_object_get(terms, "test_command"), word) ||
           command_names(json_object_get(terms, "roi_command"), word);
}

const char *paths_why_guarded(const json_t *terms, const json_t *requirements_files,
                              const char *path)
{
    if (matches_listed(json_object_get(terms, "protected_paths"), path))
        return "is among the bot's protected_paths";
    size_t i;
    const json_t *each;
    json_array_foreach (requirements_files, i, each)
        if (string_is(json_string_value(each), path))
            return "is among the requirements";
    for (i = 0; i < ARRAY_LEN(guarded); i++)
        if (matches_any(guarded[i].patterns, path))
            return guarded[i].why;
    if (command_names(json_object_get(terms, "roi_command"), path))
        return "the roi_command names";
    /* A test that the command names is judged as any other: by the base's version too. */
    if (command_names(json_object_get(terms, "test_command"), path) &&
        paths_role(terms, path) == PATH_CODE)
        return "the test_command names";
    return NULL;
}
