#include "rules/patch/paths.h"

#include <fnmatch.h>

#include "base/bytes.h"
#include "rules/patch/commands.h"

/* A library's own modules have such names too, as werkzeug/test.py does. */
#define SHARED_NAMES "test_* test.* tests.* *_tests.*"

static const char tests[] = "tests /test src/test __tests__ __snapshots__ testdata *_test.go "
                            "*.test.* *.spec.* " SHARED_NAMES;
static const char like_tests[] = "test testing spec /t fixtures golden *_test.* check.*";
static const char sources[] =
    "*.py *.c *.h *.cc *.cpp *.hpp *.js *.mjs *.ts *.go *.rs *.java *.rb *.pl *.sh";

static const char requirements[] =
    "*requirements*.txt *requirements*.in requirements/*.txt constraints*.txt Pipfile* *.lock "
    "*.lockfile *-lock.json *-lock.yaml npm-shrinkwrap.json bun.lockb pylock*.toml go.mod go.sum "
    "go.work Gemfile composer.json environment.y*ml "
    ".python-version .nvmrc .tool-versions rust-toolchain rust-toolchain.toml";

static const struct {
    const char *why, *patterns;
} guarded[] = {
    {"is a conftest.py", "conftest.py"},
    /* These can name the shell, a plugin or the very program that runs the tests. */
    {"is a package manager's configuration",
     ".npmrc .yarnrc* .yarn/releases .yarn/plugins .pnpmfile.* pnpm-workspace.yaml pip.conf "
     "uv.toml"},
    {"is test configuration",
     "pytest.ini .pytest.ini pytest.toml .pytest.toml pyproject.toml tox.ini tox.toml setup.cfg "
     "setup.py noxfile.py hatch.toml .coveragerc Makefile Makefile.* GNUmakefile *.mk "
     "CMakeLists.txt *.cmake CMakePresets.json meson.build meson.options meson_options.txt "
     "configure configure.ac justfile .justfile Taskfile.y*ml Rakefile BUILD.bazel MODULE.bazel "
     "*.bzl .bazelrc package.json jest.config.* vitest.config.* vitest.workspace.* .mocharc* "
     "playwright.config.* cypress.config.* karma.conf.* .nycrc* .c8rc* .rspec phpunit.xml* "
     "Cargo.toml .cargo nextest.toml pom.xml .mvn mvnw build.gradle* settings.gradle* "
     "gradle.properties gradlew self_coding_thresholds.yaml"},
    {"is a linter's configuration",
     ".flake8 .pylintrc pylintrc mypy.ini .mypy.ini pyrightconfig.json *ruff.toml .isort.cfg "
     ".bandit .pycodestyle .pydocstyle* .eslintrc* .eslintignore eslint.config.* .prettierrc* "
     ".prettierignore prettier.config.* biome.json* tsconfig*.json .stylelintrc* .clang-tidy "
     ".clang-format .golangci.* *clippy.toml *rustfmt.toml .rubocop*.yml .shellcheckrc .yamllint* "
     ".markdownlint* .hadolint.y*ml .semgrep* .gitleaks* .secrets.baseline"},
    {"decides how the repository is checked",
     "**/.github/workflows **/.github/actions .github/codeql .github/rulesets "
     ".github/settings.y*ml "
     ".github/dependabot.y*ml action.y*ml .gitea/workflows .gitea/actions .forgejo "
     "*.gitlab-ci.y*ml "
     ".gitlab-ci* .gitlab/ci .gitlab/*.y*ml .circleci Jenkinsfile* *.jenkinsfile .jenkins "
     "*azure-pipelines* .azuredevops .buildkite buildkite.y*ml .travis* *appveyor.y*ml "
     "bitbucket-pipelines.y*ml .drone.* .woodpecker* .cirrus.* .semaphore .teamcity .tekton "
     ".zuul* zuul.yaml zuul.d .builds .build.yml cloudbuild*.y*ml buildspec*.y*ml .ci "
     ".pre-commit-config.y*ml .pre-commit-hooks.y*ml .husky .githooks *lefthook*.y*ml "
     ".lintstagedrc* CODEOWNERS *mergify.y*ml bors.toml *codecov.y*ml sonar-project.properties "
     "Dangerfile* reflex.y*ml .gitattributes .gitmodules .lfsconfig"},
    {"Python would load unasked",
     "sitecustomize* usercustomize* *.pth *.pyc *.dist-info *.egg-info"},
};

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

bool paths_is_test_only_by_name(const json_t *terms, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    CLEANUP(memory_free) char *folder = bytes_string((bytes_t){path, name - path});
    return !json_is_array(json_object_get(terms, "test_paths")) &&
           matches_any(SHARED_NAMES, name) && matches_any(sources, name) &&
           !matches_any(tests, folder) && !matches_any(like_tests, folder) &&
           !paths_is_named(terms, path);
}

bool paths_has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');
    return dot && bytes_has_word(bytes_of(extensions), bytes_of(dot));
}

bool paths_is_prose(const char *path)
{
    const char *slash = strrchr(path, '/');
    return paths_has_extension(path, ".md .markdown .rst .adoc") ||
           bytes_has_word(bytes_of("AUTHORS CHANGELOG CHANGES COPYING LICENSE NEWS NOTICE README"),
                          bytes_of(slash ? slash + 1 : path));
}

bool paths_is_named(const json_t *terms, const char *word)
{
    return commands_depend_on(json_object_get(terms, "test_command"), word) ||
           commands_depend_on(json_object_get(terms, "roi_command"), word);
}

static bool is_among(strings_t paths, const char *path)
{
    ITEMS_EACH (each, paths)
        if (string_is(*each, path))
            return true;
    return false;
}

static bool script_depends_on(const char *text, const char *path)
{
    json_auto_t *command = text ? json_pack("[sss]", "sh", "-c", text) : NULL;
    return command && commands_depend_on(command, path);
}

const char *paths_why_guarded(const json_t *terms, const paths_setup_t *setup, const char *path)
{
    if (matches_listed(json_object_get(terms, "protected_paths"), path))
        return "is among the bot's protected_paths";
    if (matches_any(requirements, path) && !is_among(setup->installed, path))
        return "is among the requirements";
    for (size_t i = 0; i < ARRAY_LEN(guarded); i++)
        if (matches_any(guarded[i].patterns, path))
            return guarded[i].why;
    if (commands_depend_on(json_object_get(terms, "roi_command"), path))
        return "the roi_command names";
    if (script_depends_on(setup->commands, path) && !matches_any(requirements, path))
        return "the set-up names";
    if (script_depends_on(setup->build, path))
        return "the build names";
    /* A test that the command names is judged as any other: by the base's version too. */
    if ((commands_depend_on(json_object_get(terms, "test_command"), path) ||
         script_depends_on(setup->test_script, path)) &&
        paths_role(terms, path) == PATH_CODE)
        return "the test_command names";
    return NULL;
}
