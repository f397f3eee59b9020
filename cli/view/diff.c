#include "cli/view/diff.h"

#include <dlfcn.h>
#include <git2.h>

#include "cli/targets.h"
#include "cli/view/terminal.h"

/* Loaded when it is needed: linked, it and its own libraries would double the time that every
 * command takes to start. */
#define LIBRARY "libgit2.so." LIBGIT2_SOVERSION
#define FROM(library, function) ((__typeof__(function) *)dlsym(library, #function))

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

static int add_hunks(const buffer_t *old, const buffer_t *new, buffer_t *out, fault_t *fault)
{
    git_diff_options options = GIT_DIFF_OPTIONS_INIT;
    options.flags = GIT_DIFF_FORCE_TEXT;
    void *git = dlopen(LIBRARY, RTLD_LAZY);
    if (!git)
        return fault_set(fault, -EIO, "%s; install Debian's libgit2", dlerror());
    int r = FROM(git, git_libgit2_init)();
    if (r >= 0)
        r = FROM(git, git_diff_buffers)(old->data, old->size, NULL, new->data, new->size, NULL,
                                        &options, NULL, NULL, add_hunk, add_line, out);
    if (r < 0)
        r = fault_set(fault, -EIO, "libgit2 cannot compare the versions (error %d)", r);
    FROM(git, git_libgit2_shutdown)();
    return r;
}

int diff_versions(session_t *session, bytes_t name, bytes_t from, bytes_t to, buffer_t *out,
                  fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t old = {0};
    CLEANUP(buffer_free) buffer_t new = {0};
    CLEANUP(buffer_free) buffer_t hunks = {0};
    if ((from.data && targets_fetch(session, name, from, "source", &old, fault) < 0) ||
        targets_fetch(session, name, to, "source", &new, fault) < 0 ||
        add_hunks(&old, &new, &hunks, fault) < 0)
        return fault_code(fault);
    if (hunks.size == 0)
        return 0;
    if (from.data)
        buffer_format(out, "--- a/%.*s.py\t%.*s\n", BYTES_FORMAT(name), BYTES_FORMAT(from));
    else
        buffer_format(out, "--- /dev/null\n");
    buffer_format(out, "+++ b/%.*s.py\t%.*s\n", BYTES_FORMAT(name), BYTES_FORMAT(to));
    buffer_add(out, buffer_bytes(&hunks));
    return 0;
}

void diff_print(const char *indent, bytes_t diff)
{
    for (bytes_t line; bytes_split(&diff, '\n', &line);) {
        char mark = (char)(line.size > 0 ? line.data[0] : ' ');
        terminal_indented(indent,
                          mark == '+'   ? GREEN
                          : mark == '-' ? RED
                          : mark == '@' ? FAINT
                                        : PLAIN,
                          line);
    }
}
