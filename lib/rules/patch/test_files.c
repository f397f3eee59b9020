#include "rules/patch/test_files.h"

#include "rules/patch/test_name.h"

/* The later one comes here, the more it says. */
typedef enum {
    SEEN_NOTHING, /* The run names no file of this language, as when it has only an exit status. */
    SEEN_ELSEWHERE, /* It has tests in other such files. */
    SEEN_IN_FILE,
} seen_t;

static seen_t look_for_tests(const facts_t *facts, purpose_t purpose, const char *path)
{
    const command_report_t *run = jobs_command(&facts->tasks, purpose);
    const char *extension = strrchr(path, '.');
    seen_t seen = SEEN_NOTHING;
    if (!run || !extension)
        return seen;
    size_t size = strlen(extension);
    ITEMS_EACH (test, run->tests) {
        /* A file that cannot be loaded has one result, under its own name. */
        bytes_t file = test->is_collecting ? bytes_of(test->name) : test_name_file(test->name);
        if (test->is_example || file.size < size)
            continue;
        if (bytes_is(file, path))
            return SEEN_IN_FILE;
        if (bytes_is(bytes_slice(file, file.size - size, size), extension))
            seen = SEEN_ELSEWHERE;
    }
    return seen;
}

bool test_files_may_be_code(const facts_t *facts, const changed_file_t *file)
{
    return file->role == PATH_TEST &&
           paths_is_test_only_by_name(facts->patch->terms, file->survey->path);
}

bool test_files_has(const facts_t *facts, const changed_file_t *file)
{
    const char *path = file->survey->path;
    if (file->role == PATH_LIKE_A_TEST)
        return look_for_tests(facts, PURPOSE_PATCHED, path) == SEEN_IN_FILE;
    if (!test_files_may_be_code(facts, file))
        return file->role == PATH_TEST;
    seen_t on_base = look_for_tests(facts, PURPOSE_BASE, path);
    seen_t on_patched = look_for_tests(facts, PURPOSE_PATCHED, path);
    return MAX(on_base, on_patched) != SEEN_ELSEWHERE;
}
