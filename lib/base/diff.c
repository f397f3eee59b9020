#include "base/diff.h"

#include <dlfcn.h>
#include <git2.h>

/* libgit2 is loaded with dlopen() when it is needed. If it were linked, it and its own libraries
 * would double the time that every command takes to start. */
#define LIBRARY "libgit2.so." LIBGIT2_SOVERSION
#define FROM(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* A comparison's time can grow with the square of the number of lines. Files with more lines than
 * this between them are shown as replaced whole. */
#define COMPARED_LINES_MAX 20000

static int add_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *out)
{
    (void)delta;
    buffer_append(out, hunk->header, hunk->header_len);
    return 0;
}

static int add_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
                    const git_diff_line *line, void *out)
{
    (void)delta, (void)hunk;
    if (strchr(" +-", line->origin))
        buffer_append(out, &line->origin, 1);
    buffer_append(out, line->content, line->content_len);
    return 0;
}

static int add_hunks(bytes_t old, bytes_t new, buffer_t *out, fault_t *fault)
{
    git_diff_options options = GIT_DIFF_OPTIONS_INIT;
    options.flags = GIT_DIFF_FORCE_TEXT;
    void *git = dlopen(LIBRARY, RTLD_LAZY);
    if (!git)
        return fault_set(fault, -EIO, "%s; install Debian's libgit2", dlerror());
    /* libgit2 is never shut down, because each initialisation takes some milliseconds. */
    int r = FROM(git, git_libgit2_init)();
    if (r >= 0)
        r = FROM(git, git_diff_buffers)(old.data, old.size, NULL, new.data, new.size, NULL,
                                        &options, NULL, NULL, add_hunk, add_line, out);
    if (r < 0)
        r = fault_set(fault, -EIO, "libgit2 cannot compare the versions (error %d)", r);
    return r;
}

static size_t add_all(char mark, bytes_t text, buffer_t *out)
{
    size_t count = 0;
    for (bytes_t line; bytes_split(&text, '\n', &line); count++) {
        buffer_append(out, &mark, 1);
        buffer_add(out, line);
        buffer_append(out, "\n", 1);
    }
    return count;
}

static int compare(bytes_t old, bytes_t new, buffer_t *out, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t whole = {0};
    size_t removed = add_all('-', old, &whole), added = add_all('+', new, &whole);
    if (MIN(removed, added) == 0 || removed + added <= COMPARED_LINES_MAX || bytes_equal(old, new))
        return add_hunks(old, new, out, fault);
    buffer_format(out, "@@ -1,%zu +1,%zu @@\n", removed, added);
    buffer_add(out, buffer_bytes(&whole));
    return 0;
}

int diff_make(bytes_t name, diff_side_t from, diff_side_t to, buffer_t *out, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t hunks = {0};
    if (compare(from.source, to.source, &hunks, fault) < 0)
        return fault_code(fault);
    if (hunks.size == 0)
        return 0;
    if (from.version.data)
        buffer_format(out, "--- a/%.*s.py\t%.*s\n", BYTES_FORMAT(name), BYTES_FORMAT(from.version));
    else
        buffer_format(out, "--- /dev/null\n");
    buffer_format(out, "+++ b/%.*s.py\t%.*s\n", BYTES_FORMAT(name), BYTES_FORMAT(to.version));
    buffer_add(out, buffer_bytes(&hunks));
    return 0;
}
