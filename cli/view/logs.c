#include "cli/view/logs.h"

#include <unistd.h>

#include "cli/view/terminal.h"

static void note_restart(const logs_cursor_t *cursor)
{
    terminal_note("run %" PRId64 " was started again after a fault of the fleet", cursor->id);
}

logs_cursor_t logs_watch(int64_t id, logs_visit_t *visit, void *context)
{
    return (logs_cursor_t){id, visit, context, note_restart};
}

void logs_write(FILE *out, bytes_t chunk)
{
    if (isatty(fileno(out)))
        terminal_write(out, PLAIN, chunk);
    else
        fwrite(chunk.data, 1, chunk.size, out);
    fflush(out);
}
