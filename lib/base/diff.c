#include "base/diff.h"

#include <dlfcn.h>
#include <git2.h>

#include "base/text.h"

/* libgit2 is loaded with dlopen() when it is needed. If it were linked, it and its own libraries
 * would double the time that every command takes to start. */
#define LIBRARY "libgit2.so." LIBGIT2_SOVERSION
#define FROM(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* A comparison's time can grow with the square of the number of lines. Files with more lines than
 * this between them are shown as replaced whole. */
#define COMPARED_LINES_MAX 20000
/* Of larger data, the diff gives only the sizes. Code is always shown. */
#define SHOWN_DATA_BYTES_MAX (256 * KIB)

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

/* One side of a file. Its content is absent if that version has no such file. */
typedef struct {
    bytes_t version, content;
} file_side_t;

static void add_header(const char *opening, const char *path, file_side_t side, buffer_t *out)
{
    if (side.content.data)
        buffer_format(out, "%s/%s\t%.*s\n", opening, path, BYTES_FORMAT(side.version));
    else
        buffer_format(out, "%.3s /dev/null\n", opening);
}

static bool is_shown(const char *path, bytes_t content)
{
    return source_file_is_module(path) ||
           (content.size <= SHOWN_DATA_BYTES_MAX && text_is_clean(content));
}

static int add_file(const char *path, file_side_t from, file_side_t to, buffer_t *out,
                    fault_t *fault)
{
    if (!from.content.data == !to.content.data && bytes_equal(from.content, to.content))
        return 0;
    add_header("--- a", path, from, out);
    add_header("+++ b", path, to, out);
    if (is_shown(path, from.content) && is_shown(path, to.content))
        return compare(from.content, to.content, out, fault);
    buffer_format(out, "Binary or large data differs: %zu bytes before, and %zu after\n",
                  from.content.size, to.content.size);
    return 0;
}

int diff_make(bytes_t name, diff_side_t from, diff_side_t to, buffer_t *out, fault_t *fault)
{
    CLEANUP(memory_free) char *own_path = string_format("%.*s.py", BYTES_FORMAT(name));
    int r = add_file(own_path, (file_side_t){from.version, buffer_bytes(&from.content->source)},
                     (file_side_t){to.version, buffer_bytes(&to.content->source)}, out, fault);
    const source_files_t *old = &from.content->files, *new = &to.content->files;
    for (const source_file_t *it = new->items; r == 0 && it &&it < new->items + new->count; it++)
        r = add_file(it->path, (file_side_t){from.version, source_files_find(old, it->path)},
                     (file_side_t){to.version, buffer_bytes(&it->content)}, out, fault);
    for (const source_file_t *it = old->items; r == 0 && it && it < old->items + old->count; it++)
        if (!source_files_find(new, it->path).data)
            r = add_file(it->path, (file_side_t){from.version, buffer_bytes(&it->content)},
                         (file_side_t){0}, out, fault);
    return r;
}
