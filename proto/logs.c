#include "proto/logs.h"

void logs_pack(const logs_cursor_t *cursor, packer_t *out)
{
    pack_int(out, "id", cursor->id);
    pack_int(out, "attempt", cursor->attempt);
    pack_int(out, "sequence", cursor->sequence);
}

int logs_take_page(logs_cursor_t *cursor, wire_t *page)
{
    if (wire_int(page, "attempt") != cursor->attempt) {
        bool had_some = cursor->sequence > 0;
        cursor->attempt = wire_int(page, "attempt");
        cursor->sequence = 0;
        if (had_some && cursor->on_restart)
            cursor->on_restart(cursor);
    }
    WIRE_EACH (chunk, page, "chunks") {
        cursor->sequence = wire_int(chunk, "sequence");
        cursor->visit(cursor->context, (int)wire_int(chunk, "stream"), wire_bytes(chunk, "data"));
    }
    cursor->at_end = wire_count(page, "chunks") == 0 && wire_bool(page, "finished");
    return (int)wire_count(page, "chunks");
}

int logs_step(client_t *client, logs_cursor_t *cursor, int64_t wait_ms, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    logs_pack(cursor, &arguments);
    pack_int(&arguments, "wait_ms", wait_ms);
    pack_end(&arguments);
    int r = client_call(client, OP_run_logs, &arguments, &reply, fault);
    return r < 0 ? r : logs_take_page(cursor, message_body(reply));
}

int logs_read(client_t *client, logs_cursor_t cursor, bool follow, fault_t *fault)
{
    while (!cursor.at_end) {
        int r = logs_step(client, &cursor, follow ? CLIENT_WAIT_MS : 0, fault);
        if (r < 0 || (r == 0 && !follow))
            return r;
    }
    return 0;
}
