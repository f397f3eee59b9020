#include "cli/view/logs.h"

#include <unistd.h>

#include "cli/view/terminal.h"

int logs_step(client_t *client, logs_cursor_t *cursor, int64_t wait_ms, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", cursor->id);
    pack_int(&arguments, "attempt", cursor->attempt);
    pack_int(&arguments, "sequence", cursor->sequence);
    pack_int(&arguments, "wait_ms", wait_ms);
    pack_end(&arguments);
    int r = client_call(client, OP_run_logs, &arguments, &reply, fault);
    if (r < 0)
        return r;

    wire_t *page = message_body(reply);
    if (wire_int(page, "attempt") != cursor->attempt) {
        if (cursor->sequence > 0)
            terminal_note("run %" PRId64 " was started again after a fault of the fleet",
                          cursor->id);
        cursor->attempt = wire_int(page, "attempt");
        cursor->sequence = 0;
    }
    WIRE_EACH (chunk, page, "chunks") {
        cursor->sequence = wire_int(chunk, "sequence");
        cursor->visit(cursor->context, (int)wire_int(chunk, "stream"), wire_bytes(chunk, "data"));
    }
    cursor->at_end = wire_count(page, "chunks") == 0 && wire_bool(page, "finished");
    return (int)wire_count(page, "chunks");
}

int logs_read(client_t *client, int64_t id, bool follow, logs_visit_t *visit, void *context,
              fault_t *fault)
{
    for (logs_cursor_t cursor = {id, visit, context}; !cursor.at_end;) {
        int r = logs_step(client, &cursor, follow ? CLIENT_WAIT_MS : 0, fault);
        if (r < 0 || (r == 0 && !follow))
            return r;
    }
    return 0;
}

void logs_write(FILE *out, bytes_t chunk)
{
    if (isatty(fileno(out)))
        terminal_write(out, PLAIN, chunk);
    else
        fwrite(chunk.data, 1, chunk.size, out);
    fflush(out);
}
