#include "cli/view/diff.h"

#include "base/diff.h"
#include "cli/targets.h"
#include "cli/view/terminal.h"

int diff_versions(session_t *session, bytes_t name, bytes_t from, bytes_t to, buffer_t *out,
                  fault_t *fault)
{
    CLEANUP(source_bundle_free) source_bundle_t old = {0};
    CLEANUP(source_bundle_free) source_bundle_t new = {0};
    if ((from.data && targets_fetch(session, name, from, "source", &old, fault) < 0) ||
        targets_fetch(session, name, to, "source", &new, fault) < 0)
        return fault_code(fault);
    return diff_make(name, (diff_side_t){from, &old}, (diff_side_t){to, &new}, out, fault);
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
