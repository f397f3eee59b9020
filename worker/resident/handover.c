#include "worker/resident/handover.h"

#include "proto/bounds.h"
#include "worker/route.h"

/* The fleet itself ends a resident that it no longer wants, so a request outlasts an outage. */
#define PATIENCE_MS ((int64_t)24 * 3600 * 1000)

void handover_disconnect(handover_t *self)
{
    client_destroy(&self->client);
}

static int ask(handover_t *self, op_t op, int64_t number, bytes_t data, message_t **ret_reply,
               fault_t *fault)
{
    client_options_t options = {worker_route(self->settings), PATIENCE_MS, PATIENCE_MS,
                                self->stop_fd};
    if (!self->client && client_new(&options, &self->client, fault) < 0)
        return fault_code(fault);
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "worker", self->worker_id);
    pack_int(&arguments, "resident", self->resident_id);
    if (op != OP_resident_resume)
        pack_int(&arguments, "number", number);
    pack_binary(&arguments, "data", data);
    pack_end(&arguments);
    return client_call(self->client, op, &arguments, ret_reply, fault);
}

int handover_save(handover_t *self, bytes_t piece, fault_t *fault)
{
    if (self->pieces == STATE_PIECES_MAX)
        return fault_set(fault, -E2BIG, "it is too large");
    return ask(self, OP_resident_save, self->pieces++, piece, NULL, fault);
}

int handover_fetch(handover_t *self, message_t **ret_order, buffer_t *state, fault_t *fault)
{
    CLEANUP(message_destroy) message_t *order = NULL;
    if (ask(self, OP_resident_resume, 0, BYTES_NONE, &order, fault) < 0)
        return fault_code(fault);
    for (int64_t number = 0; number < wire_int(message_body(order), "pieces"); number++) {
        CLEANUP(message_destroy) message_t *piece = NULL;
        if (ask(self, OP_resident_load, number, BYTES_NONE, &piece, fault) < 0)
            return fault_code(fault);
        buffer_add(state, wire_bytes(message_body(piece), "data"));
    }
    *ret_order = order;
    order = NULL;
    return 0;
}
