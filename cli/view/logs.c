#include "cli/view/logs.h"

#include "cli/view/terminal.h"

int logs_read(client_t *client, int64_t id, bool follow, logs_visit_t *visit, void *context,
              fault_t *fault)
{
    for (int64_t attempt = 0, sequence = 0;;) {
        CLEANUP(packer_free) packer_t arguments = {0};
        CLEANUP(message_destroy) message_t *reply = NULL;
        pack_map(&arguments, NULL);
        pack_int(&arguments, "id", id);
        pack_int(&arguments, "attempt", attempt);
        pack_int(&arguments, "sequence", sequence);
        pack_int(&arguments, "wait_ms", follow ? CLIENT_WAIT_MS : 0);
        pack_end(&arguments);
        int r = client_call(client, OP_run_logs, &arguments, &reply, fault);
        if (r < 0)
            return r;

        wire_t *page = message_body(reply);
        if (wire_int(page, "attempt") != attempt) {
            if (sequence > 0)
                terminal_note("run %" PRId64 " was started again after a fault of the fleet", id);
            attempt = wire_int(page, "attempt");
            sequence = 0;
        }
        WIRE_EACH (chunk, page, "chunks") {
            sequence = wire_int(chunk, "sequence");
            visit(context, (int)wire_int(chunk, "stream"), wire_bytes(chunk, "data"));
        }
        if (wire_count(page, "chunks") == 0 && (!follow || wire_bool(page, "finished")))
            return 0;
    }
}
